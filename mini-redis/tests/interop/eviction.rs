//! Eviction beside Redis's.

use crate::programs::redis;
use crate::support::{Client, Server, Value, encode};

const LIMIT: usize = 16 << 20;
const VALUE: [u8; 4000] = [b'v'; 4000];
const KEYS: f64 = 2e6;
const BATCH: usize = 500;

/// A server that is used as a cache.
struct Cache {
    client: Client,
    hits: usize,
    misses: usize,
}

impl Cache {
    fn on(server: &Server) -> Self {
        Self {
            client: server.client(),
            hits: 0,
            misses: 0,
        }
    }

    /// Reads the keys, and writes those that are missing.
    fn fetch(&mut self, keys: &[String]) {
        let reads = keys
            .iter()
            .flat_map(|key| encode(["GETRANGE", key, "0", "0"]));
        self.client.send_raw(&Vec::from_iter(reads));
        let missing = Vec::from_iter(
            keys.iter()
                .filter(|_| self.client.read().bytes().is_empty()),
        );
        let writes = missing
            .iter()
            .map(|key| encode([b"SET", key.as_bytes(), &VALUE]));
        self.client.send_raw(&Vec::from_iter(writes).concat());
        missing
            .iter()
            .for_each(|_| assert_eq!(self.client.read(), Value::Line(b'+', b"OK".into())));
        self.misses += missing.len();
        self.hits += keys.len() - missing.len();
    }

    fn hit_percent(&self) -> f64 {
        100.0 * self.hits as f64 / (self.hits + self.misses) as f64
    }

    fn keys(&mut self) -> usize {
        self.client.call("DBSIZE").integer() as usize
    }

    fn figure(&mut self, field: &str) -> usize {
        self.client.info(field).parse().unwrap()
    }
}

/// The servers take each batch in turn, so their LRU clocks see the same workload however fast the
/// machine is. One of ours has its limit adjusted to hold as many keys as Redis does, so that smaller
/// entries cannot make up for worse choices.
#[test]
#[ignore = "needs redis-server"]
fn lru_hits_as_often_as_redis_and_stays_at_the_limit() {
    let flags = [
        "--maxmemory",
        &LIMIT.to_string(),
        "--maxmemory-policy",
        "allkeys-lru",
    ];
    let servers = [redis(&flags), Server::start(&flags), Server::start(&flags)];
    let [mut theirs, mut ours, mut matched] = servers.each_ref().map(Cache::on);
    let resident_at_start = ours.figure("used_memory_rss");
    let mut random = fastrand::Rng::with_seed(11);
    while ours.misses * VALUE.len() < 10 * LIMIT {
        // Zipf's law: the key of rank n is asked for in proportion to 1/n.
        let keys =
            Vec::from_iter((0..BATCH).map(|_| format!("key:{}", KEYS.powf(random.f64()) as u64)));
        for cache in [&mut theirs, &mut ours, &mut matched] {
            cache.fetch(&keys);
        }
        if theirs.figure("evicted_keys") > 0 {
            let limit = matched.figure("used_memory") * theirs.keys() / matched.keys();
            matched
                .client
                .check(&format!("CONFIG SET maxmemory {limit} => +OK"));
        }
    }
    for (name, cache) in [
        ("Redis", &mut theirs),
        ("ours", &mut ours),
        ("matched", &mut matched),
    ] {
        let (used, resident) = (cache.figure("used_memory"), cache.figure("used_memory_rss"));
        let (hits, keys) = (cache.hit_percent(), cache.keys());
        println!("{name}: {hits:.2}% hits, {keys} keys, {used} bytes used, {resident} resident");
    }
    assert!(ours.figure("used_memory").abs_diff(LIMIT) < LIMIT / 50);
    assert!(ours.figure("used_memory_rss") - resident_at_start < LIMIT * 3 / 2);
    assert!(matched.keys().abs_diff(theirs.keys()) < theirs.keys() / 50);
    assert!(ours.hit_percent().min(matched.hit_percent()) > theirs.hit_percent() - 2.0);
}
