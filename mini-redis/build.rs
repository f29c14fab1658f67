//! Builds the module API's few functions in C, and Lua 5.1 with another hash for long strings.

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

    /// Pieces of lstring.c, and what takes their place.
    const CHANGES: [(&str, &str); 2] = [
        // Stock Lua hashes about 32 bytes of a string. Long strings that differ only elsewhere, as JSON
        // jobs do, then all collide, and making them takes quadratic time. Here it hashes every byte.
        ("size_t step = (l>>5)+1;", "size_t step = 1;"),
        // It takes a string of over 64 bytes eight at a time. A shorter one keeps its hash, so that `pairs` has
        // the order that it has in Redis.
        (
            "for (l1=l; l1>=step; l1-=step)",
            "for (l1=l; l>64 && l1>=8; l1-=8) { \
                 unsigned long long word; \
                 __builtin_memcpy(&word, str+l1-8, 8); \
                 word = (word ^ h) * 0x9e3779b97f4a7c15; \
                 h = (word ^ word>>32) * 0x9e3779b97f4a7c15 >> 32; \
             } \
             for (; l1>=step; l1-=step)",
        ),
    ];

    #[allow(unsafe_code)]
    pub fn build() -> io::Result<()> {
        // The crate does not tell where its source is, so the compiler is asked to keep a copy.
        println!("cargo::rerun-if-env-changed=CFLAGS");
        let flags = env::var("CFLAGS").unwrap_or_default();
        // SAFETY: a build script has one thread.
        unsafe { env::set_var("CFLAGS", format!("{flags} -save-temps=obj")) };
        let stock = lua_src::Build::new().build(lua_src::Lua51);

        let mut library = cc::Build::new();
        for entry in fs::read_dir(stock.lib_dir())? {
            let path = entry?.path();
            let name = path.to_string_lossy();
            if name.ends_with("lstring.i") {
                let mut source = fs::read_to_string(&path)?;
                for (old, new) in CHANGES {
                    assert!(source.contains(old), "Lua's string hash is not as expected");
                    source = source.replace(old, new);
                }
                let changed = PathBuf::from(env::var_os("OUT_DIR").unwrap()).join("lstring.i");
                fs::write(&changed, source)?;
                library.file(changed);
            } else if name.ends_with(".o") && !name.ends_with("lstring.o") {
                library.object(&path);
            }
        }
        library.warnings(false).compile("lua");
        Ok(())
    }
}
