//! The data folder: private to its user, and served by one process.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

pub(super) const DATABASE: &str = "brooklet.db";

/// The system releases it however the process ends, so its holder knows that no other is running answers there.
pub struct FolderLock {
    _locked: fs::File,
}

impl FolderLock {
    pub fn acquire(data_dir: &Path) -> Result<Self> {
        // Two folders may have links to one database.
        let database = fs::canonicalize(data_dir.join(DATABASE)).ok();
        let file = private_file(database.as_deref().and_then(Path::parent).unwrap_or(data_dir), "serve.lock")?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _locked: file }),
            Err(fs::TryLockError::WouldBlock) => bail!(
                "another Brooklet is serving {}. Stop it, or set BROOKLET_DATA_DIR to another folder",
                data_dir.display()
            ),
            Err(fs::TryLockError::Error(error)) => Err(error).context("could not lock the data folder"),
        }
    }
}

/// Opens a file in the data folder, creating both so that only this user can read them.
pub fn private_file(data_dir: &Path, name: &str) -> Result<fs::File> {
    let open = || {
        fs::create_dir_all(data_dir)?;
        let mut options = fs::File::options();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
            // Only the folder's owner may do this, which a mounted volume's user need not be. The files are private anyway.
            let _ = fs::set_permissions(data_dir, fs::Permissions::from_mode(0o700));
            options.mode(0o600);
        }
        options.create(true).append(true).open(data_dir.join(name))
    };
    open()
        .with_context(|| format!("cannot write to {}. Set BROOKLET_DATA_DIR to a writable folder", data_dir.display()))
}
