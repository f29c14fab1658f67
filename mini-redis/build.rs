//! Builds the module API's few functions in C, and Lua 5.1 with one line changed.
//!
//! Stock Lua hashes about 32 bytes of a string. Long strings that differ only elsewhere, as JSON
//! jobs do, then all collide, and making them takes quadratic time. Here it hashes every byte.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "scripts")]
    lua::build().expect("cannot build Lua");
    #[cfg(feature = "modules")]
    {
        const SHIM: &str = "src/features/modules/ffi/variadic.c";
        println!("cargo::rerun-if-changed={SHIM}");
        cc::Build::new().file(SHIM).compile("variadic");
    }
}

#[cfg(feature = "scripts")]
mod lua {
    use std::path::PathBuf;
    use std::{env, fs, io};

    const SAMPLING: &str = "size_t step = (l>>5)+1;";
    const HASHING_ALL: &str = "size_t step = 1;";

    #[allow(unsafe_code)]
    pub fn build() -> io::Result<()> {
        // The crate does not tell where its source is, so the compiler is asked to keep a copy.
        println!("cargo::rerun-if-env-changed=CFLAGS");
        let flags = env::var("CFLAGS").unwrap_or_default();
        // SAFETY: a build script has one thread.
        unsafe { env::set_var("CFLAGS", format!("{flags} -save-temps=obj")) };
        let stock = lua_src::Build::new().build(lua_src::Lua51);

        let (mut library, mut is_changed) = (cc::Build::new(), false);
        for entry in fs::read_dir(stock.lib_dir())? {
            let path = entry?.path();
            let name = path.to_string_lossy();
            if name.ends_with("lstring.i") {
                let source = fs::read_to_string(&path)?;
                let changed = PathBuf::from(env::var_os("OUT_DIR").unwrap()).join("lstring.i");
                is_changed = source.contains(SAMPLING);
                fs::write(&changed, source.replace(SAMPLING, HASHING_ALL))?;
                library.file(changed);
            } else if name.ends_with(".o") && !name.ends_with("lstring.o") {
                library.object(&path);
            }
        }
        assert!(is_changed, "Lua's string hash is not as expected");
        library.warnings(false).compile("lua");
        Ok(())
    }
}
