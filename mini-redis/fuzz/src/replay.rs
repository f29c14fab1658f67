//! Runs each target on its seeds, so that a target that has stopped working fails an ordinary test.

use std::fs;
use std::path::Path;

use crate::targets::{aof, bus, commands, config, nodes, rdb, request};

/// It is one test, because the config target changes the working directory of the whole process.
#[test]
fn every_target_passes_on_its_seeds() {
    replay("request", request::run);
    replay("rdb", rdb::run);
    replay("aof", aof::run);
    replay("bus", bus::run);
    replay("nodes", nodes::run);
    replay("config", config::run);

    // This target has no seed files, since it turns any bytes into commands.
    for seed in 0..16 {
        println!("commands, from random seed {seed}");
        let mut input = [0; 512];
        fastrand::Rng::with_seed(seed).fill(&mut input);
        commands::run(&input);
    }
}

fn replay(target: &str, run: fn(&[u8])) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds");
    let entries = fs::read_dir(folder.join(target)).into_iter().flatten();
    let mut seeds = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    assert!(!seeds.is_empty(), "no seeds in seeds/{target}");
    seeds.sort();
    for seed in seeds {
        println!("{}", seed.display());
        run(&fs::read(seed).unwrap());
    }
}
