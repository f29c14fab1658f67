//! Our snapshots beside Redis's: their size, and what `--check` makes of theirs.

use std::process::Command;

use crate::support::{Dataset, Disk, MINI_REDIS};

#[test]
#[ignore = "needs Redis"]
fn no_type_of_value_takes_more_room_than_in_redis() {
    for (template, keys) in [
        ("SET KEY JSON", 2000),
        ("RPUSH KEY JSON", 10),
        ("HSET KEY field:N customer-N", 100),
        ("SADD KEY member:N", 100),
        ("SADD KEY N", 100),
        ("ZADD KEY N player:N", 100),
    ] {
        let disks = [Disk::empty(), Disk::empty()];
        let servers = [disks[0].start(""), disks[1].launch(&["redis-server"], "")];
        for mut client in servers.each_ref().map(|server| server.client()) {
            for n in 0..2000_u32 {
                let items = (0..9).map(|it| format!(r#"{{"sku":{},"state":"shipped"}}"#, n * it));
                let json = Vec::from_iter(items).join(",");
                client.call_words(template.split(' ').map(|word| match word {
                    "KEY" => (n % keys).to_string(),
                    "JSON" => json.clone(),
                    _ if word.contains(char::is_lowercase) || word == "N" => {
                        word.replace('N', &n.to_string())
                    }
                    _ => word.into(),
                }));
            }
            client.check("SAVE => +OK");
        }
        let [ours, theirs] = disks.each_ref().map(|disk| disk.read("dump.rdb").len());
        // Where a list's nodes end moves its size by a few bytes.
        assert!(
            ours <= theirs + theirs / 1000,
            "{template}: {ours} bytes, and {theirs} in Redis"
        );
        let loaded = disks[0].launch(&["redis-server"], "--sanitize-dump-payload yes");
        Dataset::read(&mut loaded.client()).assert_same(&Dataset::read(&mut servers[1].client()));
    }
}

#[test]
#[ignore = "needs Redis"]
fn a_check_lists_all_that_we_cannot_hold() {
    let disk = Disk::empty();
    let redis = disk.launch(&["redis-server"], "");
    for request in [
        "MSET a 1 b 2",
        "ARSET array 100000 -7 1.5 x a-longer-string",
        "ARRING ring 3 x y z w",
        "VADD vectors VALUES 2 1 2 e",
        "XADD idempotent IDMP p i * f v",
        "XADD idempotent IDMP p j * f v",
        "XADD released 1-1 f v",
        "XGROUP CREATE released g 0",
        "XREADGROUP GROUP g c STREAMS released >",
        "XNACK released g FAIL IDS 1 1-1",
        "SAVE",
    ] {
        assert!(!redis.client().call(request).is_error(), "{request}");
    }
    let mut check = Command::new(MINI_REDIS);
    let output = check
        .arg("--check")
        .arg(disk.path("dump.rdb"))
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(1));
    for key in ["array", "ring", "vectors", "idempotent", "released"] {
        assert!(printed.contains(&format!("the key \"{key}\"")), "{printed}");
    }
    assert!(printed.contains("keys: 2\n") && printed.contains("5 of the things"));
}
