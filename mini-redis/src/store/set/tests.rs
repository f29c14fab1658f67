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
