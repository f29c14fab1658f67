//! Function libraries for the grammar. Their names, and those of their functions, collide.

use crc_fast::CrcAlgorithm::Crc64Redis;
use fastrand::Rng;

const FUNCTIONS: [&str; 4] = [
    "redis.register_function('append', function(keys, args)
        return redis.call('APPEND', keys[1], args[1])
    end)",
    "redis.register_function{function_name = 'read', flags = {'no-writes', 'allow-stale'},
        description = 'Reads.', callback = function(keys) return redis.call('MGET', unpack(keys)) end}",
    "redis.register_function('echo', function(keys, args) return {keys, args} end)",
    "redis.register_function{function_name = 'fail', flags = {'no-writes'},
        callback = function(keys) return redis.call('DEL', keys[1]) end}",
];

const FAULTS: [&str; 7] = [
    "",
    "x = 1",
    "retur 1",
    "redis.call('PING')",
    "local pi = math.pi",
    "redis.register_function('bad-name', function() end)",
    "redis.register_function{function_name = 'f', callback = function() end, flags = {'none'}}",
];

pub fn source(random: &mut Rng, is_faulty: bool) -> String {
    let name = random.choice(["one", "two", "three"]).unwrap();
    let code = if is_faulty {
        random.choice(FAULTS)
    } else {
        random.choice(FUNCTIONS)
    };
    format!("#!lua name={name}\n{}", code.unwrap())
}

/// For FUNCTION RESTORE: each library's opcode, length and source, then a version and a checksum.
pub fn payload(random: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    for _ in 0..random.u8(..3) {
        let source = source(random, false);
        bytes.push(0xf5);
        bytes.extend((0x4000 | source.len() as u16).to_be_bytes());
        bytes.extend(source.as_bytes());
    }
    bytes.extend(11_u16.to_le_bytes());
    bytes.extend(crc_fast::checksum(Crc64Redis, &bytes).to_le_bytes());
    bytes
}
