use std::io::{BufReader, Read};

use super::*;
use crate::config::Config;
use crate::store::hash::Hash;
use crate::store::list::List;
use crate::store::packed::Element;
use crate::store::sorted_set::SortedSet;
use crate::store::{Entry, Key, Keyspace, Kind};

const OF_REDIS_6: &[u8] = include_bytes!("../../../tests/fixtures/redis-6.2.6/dump.rdb");
const OF_REDIS_8: &[u8] = include_bytes!("../../../tests/fixtures/redis-8.8.0/dump.rdb");

fn load_bytes(bytes: &[u8]) -> anyhow::Result<Loaded> {
    load(
        bytes,
        bytes.len() as u64,
        Keyspace::new(16),
        &Config::default(),
    )
}

/// With no checksum.
fn file_of(records: &[u8]) -> Vec<u8> {
    [b"REDIS0011", records, b"\xff", &[0; 8]].concat()
}

fn entry_of(code: u8, value: &[u8]) -> Entry {
    let loaded = load_bytes(&file_of(&[&[code, 1, b'k'], value].concat())).unwrap();
    loaded.keyspace.databases()[0]
        .table()
        .get(Key::new(b"k"))
        .unwrap()
        .copy_as(b"k")
}

/// Code 22 is also Valkey's, for another layout, which the fixtures have.
#[test]
fn the_hashes_of_redis_7_4s_release_candidates_are_read() {
    const DEADLINE: i64 = 4_000_000_000_000;
    let plain = [
        b"\x02\x00\x01a\x01x\x81",
        &DEADLINE.to_be_bytes()[..],
        b"\x01b\x01y",
    ]
    .concat();
    let mut packed = listpack::Writer::with_capacity(0);
    for (name, value, deadline) in [(b"a", b"x", 0), (b"b", b"y", DEADLINE)] {
        packed.string(name);
        packed.string(value);
        packed.integer(deadline);
    }
    let packed = packed.finish();
    let packed = [&[packed.len() as u8], &packed[..]].concat();
    for (code, value) in [
        (kind::EARLY_HASH_WITH_TTLS, plain),
        (kind::EARLY_HASH_LISTPACK_WITH_TTLS, packed),
    ] {
        let entry = entry_of(code, &value);
        let deadlines = [b"a", b"b"].map(|name| Hash::of(&entry).field(name).unwrap().deadline);
        assert_eq!(deadlines, [None, Some(DEADLINE)]);
    }
}

/// Redis keeps these in a file until the key is next saved, by a version before 3.2.
#[test]
fn the_oldest_encodings_are_read() {
    let entry = entry_of(
        kind::HASH_ZIPMAP,
        b"\x0e\x02\x01a\x02\x01xy?\x01b\x01\x00z\xff",
    );
    let pairs: Vec<_> = Hash::of(&entry)
        .iter()
        .map(|field| [&*field.name, &*field.value].concat())
        .collect();
    assert_eq!(pairs, [&b"axy"[..], b"bz"]);

    let entry = entry_of(
        kind::LIST_ZIPLIST,
        b"\x10\x10\0\0\0\x0d\0\0\0\x02\0\0\x01a\x03\xf8\xff",
    );
    assert!(
        List::of(&entry)
            .iter()
            .eq([Element::Bytes(b"a"), Element::Integer(7)])
    );

    let entry = entry_of(
        kind::SORTED_SET_WITH_TEXT_SCORES,
        b"\x03\x01a\x031.5\x01b\xfe\x01c\xff",
    );
    let items = [
        (&b"c"[..], f64::NEG_INFINITY),
        (b"a", 1.5),
        (b"b", f64::INFINITY),
    ];
    assert!(SortedSet::of(&entry).iter().eq(items));

    let loaded = load_bytes(b"REDIS0003\xfd\x02\0\0\0\0\x01k\x01v\xff").unwrap();
    assert_eq!(
        loaded.keyspace.databases()[0]
            .table()
            .get(Key::new(b"k"))
            .unwrap()
            .expires_at(),
        Some(2000)
    );
}

#[test]
fn a_large_list_item_has_a_node_of_its_own() {
    let entry = entry_of(kind::LIST_OF_LISTPACKS, b"\x01\x01\x04item");
    assert_eq!(entry.kind(), Kind::List);
    assert!(List::of(&entry).iter().eq([Element::Bytes(b"item")]));
}

#[test]
fn a_listpack_reads_back_with_either_trailer_of_a_just_full_size() {
    let long = vec![b'x'; 16_378];
    let edges = (0..64).flat_map(|bits| [1i64 << bits, (1i64 << bits).wrapping_sub(1)]);
    let mut elements: Vec<_> = edges
        .flat_map(|edge| [edge, !edge])
        .map(Element::Integer)
        .collect();
    elements.extend(
        [0, 63, 64, 125, 126, 4095, 4096, long.len()].map(|len| Element::Bytes(&long[..len])),
    );
    let mut writer = listpack::Writer::with_capacity(0);
    elements
        .iter()
        .for_each(|element| writer.string(&element.word()));
    let mut bytes = writer.finish();
    assert_eq!(listpack::read(&bytes, usize::MAX).unwrap(), elements);

    // As Redis 7.2 writes it.
    assert_eq!(bytes.split_off(bytes.len() - 3), b"\x7f\xff\xff");
    bytes.extend(b"\0\xff\xff\xff");
    let size = bytes.len() as u32;
    bytes[..4].copy_from_slice(&size.to_le_bytes());
    assert_eq!(listpack::read(&bytes, usize::MAX).unwrap(), elements);
}

#[test]
fn lengths_and_contents_are_not_trusted() {
    let huge = b"\x81\x7f\xff\xff\xff\xff\xff\xff\xff";
    for (records, error) in [
        (
            &[b"\0\x01k", &huge[..]].concat()[..],
            "a string claims 9223372036854775807 bytes",
        ),
        (b"\0\x01k\x80\x7f\xff\xff\xff", "cut short"),
        (
            b"\0\x01k\xc3\x02\x80\x40\0\0\0\0a",
            "a compressed string claims 1073741824 bytes",
        ),
        (b"\0\x01k\xc3\x02\x05\0a", "a compressed string is damaged"),
        (
            &[b"\x01\x01k", &huge[..]].concat(),
            "a length starts with the byte 0xff",
        ),
        (
            &[b"\xfb", &huge[..], b"\0\x63\x01k"].concat(),
            "its type, 99, is unknown",
        ),
        (
            b"\0\x01k\x01a\0\x01k\x01b",
            "the key \"k\" in database 0 is there twice",
        ),
        (b"\x02\x01k\x02\x01a\x01a", "a member is there twice"),
        (
            b"\x0b\x01k\x0c\x02\0\0\0\x02\0\0\0\x07\0\x07\0",
            "a member is there twice",
        ),
        (b"\x04\x01k\x02\x01a\0\x01a\0", "a field is there twice"),
        (
            b"\x03\x01k\x02\x01a\xfe\x01a\xff",
            "a member is there twice",
        ),
        (b"\x03\x01k\x01\x01a\xfd", "a score is not a number"),
        (
            b"\xf7\x81\xbd\xe7-\xa2\xbb\x1e\xb4\0\x02\x02\x05\x01a\0",
            "cannot hold a module's data (vectorset)",
        ),
    ] {
        let found = format!("{:#}", load_bytes(&file_of(records)).err().unwrap());
        assert!(found.contains(error), "{found}");
    }
    let found = load_bytes(b"REDIS0099").err().unwrap();
    assert_eq!(
        format!("{found:#}"),
        "at offset 9: its version, REDIS0099, is unknown"
    );
}

#[test]
fn a_payload_may_not_unpack_without_limit() {
    let compressed = b"\xc3\x09\x40\xc8\x01aa\xe0\xbb\0\x01aa";
    assert_eq!(
        input::Input::new(&compressed[..], 200).string().unwrap(),
        [b'a'; 200]
    );
    assert!(
        input::Input::new(&compressed[..], 199)
            .string()
            .unwrap_err()
            .is::<Unsupported>()
    );
}

#[test]
fn a_packed_string_may_not_unpack_to_countless_elements() {
    let mut writer = listpack::Writer::with_capacity(0);
    (0..3).for_each(|integer| writer.integer(integer));
    let cases: [(&[u8], input::Unpack); 4] = [
        (&writer.finish(), listpack::read),
        (b"\x02\0\0\0\x03\0\0\0\x01\0\x02\0\x03\0", older::intset),
        (
            b"\x11\0\0\0\0\0\0\0\x03\0\0\xf1\x02\xf1\x02\xf1\xff",
            older::ziplist,
        ),
        (b"\x02\x01a\0\0\x01b\0\0\xff", older::zipmap),
    ];
    for (bytes, unpack) in cases {
        let mut input = input::Input::new(&b""[..], 1100);
        assert!(input.unpack(bytes, unpack).unwrap().len() >= 3);
        // Many small ones use the allowance up too.
        let error = (0..100).find_map(|_| input.unpack(bytes, unpack).err());
        assert!(error.unwrap().is::<Unsupported>());
        assert!(unpack(bytes, 2).unwrap_err().is::<Unsupported>());
    }
}

#[test]
fn a_load_takes_nothing_past_the_end_however_the_bytes_arrive() {
    let followed = [OF_REDIS_8, b"rest"].concat();
    let keys = load_bytes(OF_REDIS_8).unwrap().keys;
    for capacity in [1, 2, 7, 100, 1 << 20] {
        let mut source = BufReader::with_capacity(capacity, &followed[..]);
        let loaded = load(&mut source, 0, Keyspace::new(16), &Config::default()).unwrap();
        assert_eq!((loaded.keys, loaded.len), (keys, OF_REDIS_8.len() as u64));
        let mut rest = String::new();
        source.read_to_string(&mut rest).unwrap();
        assert_eq!(rest, "rest");
    }
}

/// Without the checksum, the damage reaches every reader. What they accept must be sound.
#[test]
fn any_damage_is_refused_or_gives_data_that_saves_and_loads() {
    let (mut random, config) = (fastrand::Rng::with_seed(4), Config::default());
    let load_bytes = |bytes: &[u8]| load(bytes, bytes.len() as u64, Keyspace::new(16), &config);
    for original in [OF_REDIS_6, OF_REDIS_8] {
        assert!((0..original.len()).all(|cut| load_bytes(&original[..cut]).is_err()));
        for _ in 0..3000 {
            let mut bytes = [&original[..original.len() - 8], &[0; 8]].concat();
            for _ in 0..random.usize(1..4) {
                let place = random.usize(..original.len() - 8);
                bytes[place] = [random.u8(..), bytes[place] ^ 1, 0, 0xff][random.usize(..4)];
            }
            if let Ok(loaded) = load_bytes(&bytes) {
                let mut saved = Vec::new();
                Snapshot::new(&loaded.keyspace, Vec::new(), true)
                    .write_to(&mut saved)
                    .unwrap();
                assert_eq!(load_bytes(&saved).unwrap().keys, loaded.keys);
            }
        }
    }
}
