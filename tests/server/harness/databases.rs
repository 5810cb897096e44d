//! PostgreSQL. `scripts/with-postgres` starts it, and the whole suite then runs on it.

use tempfile::TempDir;

/// The URL of a database of a data folder's own, which is made on first use. `None` if the tests run on SQLite.
pub fn postgres_for(data: &TempDir) -> Option<String> {
    let (server, name) = (std::env::var("TEST_POSTGRES_URL").ok()?, data.path().file_name().unwrap().to_str().unwrap());
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(name);
    if psql(&server, &format!("SELECT 1 FROM pg_database WHERE datname = '{name}'")).is_empty() {
        psql(&server, &format!("CREATE DATABASE \"{name}\""));
    }
    Some(url.into())
}

pub fn has_postgres() -> bool {
    let is_there = std::env::var_os("TEST_POSTGRES_URL").is_some();
    if !is_there {
        eprintln!("skipped: it needs PostgreSQL. Run it under scripts/with-postgres");
    }
    is_there
}

pub fn psql(url: &str, sql: &str) -> String {
    let output = std::process::Command::new("psql").args(["-XAtq", "-c", sql, url]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// All that is stored, in whichever database, as text to search.
pub fn dump(data: &TempDir) -> String {
    let files = std::fs::read_dir(data.path()).unwrap().filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
    let rows = postgres_for(data).map(|url| std::process::Command::new("pg_dump").arg(url).output().unwrap());
    assert!(rows.as_ref().is_none_or(|rows| rows.status.success()));
    files.chain(rows.map(|rows| rows.stdout)).map(String::from_utf8_lossy_owned).collect()
}
