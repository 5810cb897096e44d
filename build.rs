//! Builds the page for the `embed` feature, so that users need nothing but cargo and the wasm target.

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "embed")]
    site::build()?;
    Ok(())
}

#[cfg(feature = "embed")]
mod site {
    use std::hash::{DefaultHasher, Hash, Hasher};
    use std::num::NonZero;
    use std::path::{Path, PathBuf};
    use std::process::Command;
    use std::{env, fs};

    use anyhow::{Context, Result, ensure};

    const TARGET: &str = "wasm32-unknown-unknown";
    const PROFILE: &str = "wasm-release";
    const INPUTS: [&str; 8] =
        ["Cargo.toml", "Cargo.lock", "public", "style", "src/lib.rs", "src/chat", "src/markdown", "src/ui"];

    /// Writes `$OUT_DIR/site`, laid out as cargo-leptos would, and names the build after its content.
    pub fn build() -> Result<()> {
        for input in INPUTS {
            println!("cargo::rerun-if-changed={input}");
        }
        let out = PathBuf::from(env::var("OUT_DIR")?);
        let (site, pkg) = (out.join("site"), out.join("site/pkg"));
        if site.exists() {
            fs::remove_dir_all(&site)?;
        }

        wasm_bindgen_cli_support::Bindgen::new().input_path(compile_wasm(&out)?).web(true)?.generate(&pkg)?;
        sort_functions(&pkg.join("brooklet_bg.wasm"))?;
        fs::write(pkg.join("brooklet.css"), joined_styles()?)?;
        for file in files_in(Path::new("public"))? {
            fs::copy(&file, site.join(file.strip_prefix("public")?))?;
        }

        let mut build_id = DefaultHasher::new();
        for file in [files_in(&site)?, files_in(&pkg)?].concat() {
            let bytes = fs::read(&file)?;
            bytes.hash(&mut build_id);
            write_compressed(&file, &bytes)?;
        }
        println!("cargo::rustc-env=SITE_BUILD_ID={:016x}", build_id.finish());
        Ok(())
    }

    fn compile_wasm(out: &Path) -> Result<PathBuf> {
        let libraries =
            Command::new(env::var("RUSTC")?).args(["--print=target-libdir", "--target", TARGET]).output()?;
        ensure!(
            Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir(),
            "the page needs Rust's wasm target. Run `rustup target add {TARGET}`, then build again"
        );

        // The outer cargo has locked its own target folder, and its flags are meant for the server.
        let target_dir = out.join("wasm");
        // The two must agree on this one, or their HTML differs and hydration fails.
        let is_erased = env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some();
        let status = Command::new(env::var("CARGO")?)
            .args(["build", "--lib", "--no-default-features", "--features=hydrate"])
            .args(["--target", TARGET, "--profile", PROFILE, "--target-dir"])
            .arg(&target_dir)
            .env("CARGO_ENCODED_RUSTFLAGS", if is_erased { "--cfg=erase_components" } else { "" })
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .status()
            .context("could not run cargo")?;
        ensure!(status.success(), "the page did not compile; cargo's errors are above");
        Ok(target_dir.join(TARGET).join(PROFILE).join("brooklet.wasm"))
    }

    /// Puts the copies of each generic function side by side, where gzip's small window finds them.
    fn sort_functions(wasm: &Path) -> Result<()> {
        let mut config = walrus::ModuleConfig::new();
        config.generate_name_section(false).generate_producers_section(false).function_order(|module, functions| {
            functions.sort_by_cached_key(|function| {
                let name = module.funcs.get(function.id()).name.clone().unwrap_or_default();
                (without_types(&name), name)
            });
        });
        config.parse_file(wasm)?.emit_wasm_file(wasm)
    }

    fn without_types(name: &str) -> String {
        let mut depth = 0;
        let is_outside = |c: &char| {
            depth += i32::from(*c == '<') - i32::from(*c == '>');
            depth <= 0
        };
        name.chars().filter(is_outside).collect()
    }

    /// One file, because each import would cost the first paint a round trip.
    fn joined_styles() -> Result<String> {
        let index = fs::read_to_string("style/main.css")?;
        let imports = index.lines().filter_map(|line| line.strip_circumfix("@import \"", "\";"));
        imports.map(|name| Ok(fs::read_to_string(Path::new("style").join(name))?)).collect()
    }

    fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
        let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.is_file());
        paths.sort();
        Ok(paths)
    }

    /// Browsers ask for brotli only on HTTPS and localhost, so a LAN address needs gzip too.
    fn write_compressed(file: &Path, bytes: &[u8]) -> Result<()> {
        let mut brotli = Vec::new();
        brotli::BrotliCompress(&mut &*bytes, &mut brotli, &brotli::enc::BrotliEncoderParams::default())?;
        fs::write(file.with_added_extension("br"), brotli)?;

        // Further iterations gain little.
        let options = zopfli::Options { iteration_count: NonZero::<u64>::MIN, ..Default::default() };
        let mut gzip = Vec::new();
        zopfli::compress(options, zopfli::Format::Gzip, bytes, &mut gzip)?;
        Ok(fs::write(file.with_added_extension("gz"), gzip)?)
    }
}
