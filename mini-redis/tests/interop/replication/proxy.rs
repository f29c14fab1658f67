//! Three servers behind twemproxy, with the config from the docs.

use std::fs;
use std::net::TcpStream;

use super::{Process, documented};
use crate::support::{Client, Disk, Server, free_port, wait_until};

#[test]
#[ignore = "needs twemproxy and redis-benchmark"]
fn twemproxy_spreads_keys_over_three_servers() {
    let (shards, disk, port) = (
        [(); 3].map(|()| Server::start(&[])),
        Disk::empty(),
        free_port(),
    );
    let mut config = documented("# nutcracker.yml").replace(":22121", &format!(":{port}"));
    for (shard, number) in shards.iter().zip(1..) {
        config = config.replace(&format!(":700{number}:"), &format!(":{}:", shard.port));
    }
    let file = disk.path("nutcracker.yml");
    fs::write(&file, config).unwrap();
    let stats = free_port().to_string();
    let args = [
        "-c",
        file.to_str().unwrap(),
        "-a",
        "127.0.0.1",
        "-s",
        &stats,
        // Debian's build logs to a folder that only installing the package makes.
        "-o",
        "/dev/stderr",
    ];
    let _proxy = Process::start("nutcracker", &args);
    wait_until("the proxy listens", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });

    let load = format!("-h 127.0.0.1 -p {port} -t set,get -n 20000 -r 1000 -c 10 -P 8 -q");
    let report = Process::start("redis-benchmark", &Vec::from_iter(load.split(' '))).finish();
    assert_eq!(report.matches("requests per second").count(), 2, "{report}");
    let sum = |field| -> u64 {
        let counts = shards
            .iter()
            .map(|shard| shard.client().info(field).parse::<u64>());
        counts.map(Result::unwrap).sum()
    };
    assert_eq!(sum("total_error_replies"), 0);
    assert!(sum("keyspace_hits") > 19_000);
    let sizes = shards
        .each_ref()
        .map(|shard| shard.client().call("DBSIZE").integer());
    assert!(sizes.iter().all(|&size| size > 100), "{sizes:?}");
    assert!(sizes.iter().sum::<i64>() <= 1000, "{sizes:?}");
    Client::connect(port).check(
        r#"MSET a 1 b 2 c 3 d 4 => +OK
        MGET d c nope b a => ["4", "3", nil, "2", "1"]"#,
    );
}
