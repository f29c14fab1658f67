use std::collections::BTreeSet;

use super::*;
use crate::store::samples::{random_integer, random_string, strings};

#[test]
fn every_form_agrees_with_a_tree() {
    let (mut random, mut encodings) = (fastrand::Rng::with_seed(2), BTreeSet::new());
    for _ in 0..100 {
        let config = Config {
            set_max_intset_entries: random.usize(..40),
            set_max_listpack_entries: random.usize(..80),
            set_max_listpack_value: [10, 64, 1000][random.usize(..3)],
            ..Config::default()
        };
        let (mut entry, mut model) = (Entry::new(b"key", Kind::Set, &[]), BTreeSet::new());
        let integer_steps = random.usize(..100);
        for step in 0..200 {
            let member = if step < integer_steps {
                random_integer(&mut random)
            } else {
                random_string(&mut random)
            };
            assert_eq!(Set::of(&entry).contains(&member), model.contains(&member));
            if random.u8(..3) == 0 {
                assert_eq!(remove(&mut entry, &member), model.remove(&member));
            } else {
                assert_eq!(insert(&mut entry, &member, &config), model.insert(member));
            }
            let set = Set::of(&entry);
            assert_eq!(set.len(), model.len());
            let drawn = set.random();
            assert!(drawn.map_or(model.is_empty(), |member| model.contains(&*member)));
            encodings.insert(entry.encoding());
        }
        let mut members = strings(Set::of(&entry.copy_as(b"copy")).iter());
        members.sort();
        assert!(members.iter().eq(&model));
    }
    assert!(
        encodings
            .into_iter()
            .eq(["hashtable", "intset", "listpack"])
    );
}

#[test]
fn a_set_built_in_one_go_takes_the_smallest_form_and_finds_its_members() {
    let config = Config {
        set_max_intset_entries: 3,
        set_max_listpack_entries: 4,
        set_max_listpack_value: 5,
        ..Config::default()
    };
    for (members, encoding) in [
        ("7 -70000 300", "intset"),
        ("7 07 a 1", "listpack"),
        ("4 3 2 1", "listpack"),
        ("5 4 3 2 1", "hashtable"),
        ("a longer", "hashtable"),
    ] {
        let members: Vec<_> = members.split(' ').map(str::as_bytes).collect();
        let mut entry = build_of_distinct(b"key", &members, &config);
        assert_eq!(entry.encoding(), encoding);
        assert!(insert(&mut entry, b"-1", &config) && remove(&mut entry, b"-1"));
        assert!(members.iter().all(|member| remove(&mut entry, member)));
        assert!(Set::of(&entry).is_empty());
    }
}
