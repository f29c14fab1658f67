//! The input is frames of the cluster's bus, for a master and then for a replica of a cluster of four.

use mini_redis::boot::fuzzing::receive_frames;

const NODES: &str = include_str!("../../seeds/nodes/four");

pub fn run(input: &[u8]) {
    receive_frames(NODES, input);
    receive_frames(
        &NODES
            .replace("myself,", "")
            .replace("slave", "myself,slave"),
        input,
    );
}
