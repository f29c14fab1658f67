//! The input is a nodes.conf.

pub fn run(input: &[u8]) {
    mini_redis::boot::fuzzing::load_nodes_file(&String::from_utf8_lossy(input));
}
