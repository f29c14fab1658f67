use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::store::samples::random_string;

type Model = BTreeMap<Vec<u8>, (Vec<u8>, Option<i64>)>;

fn contents(hash: &Hash<'_>) -> Model {
    let own = |field: Field<'_>| (field.name.to_vec(), (field.value.to_vec(), field.deadline));
    hash.iter().map(own).collect()
}

fn expire(entry: &mut Entry, model: &mut Model, now: i64) {
    let mut removed = BTreeSet::new();
    while due_at(entry).is_some_and(|at| at < now) {
        remove_some_expired(entry, now, |name| assert!(removed.insert(name.to_vec())));
    }
    let expired = model.extract_if(.., |_, (_, deadline)| deadline.is_some_and(|at| at < now));
    assert_eq!(removed, expired.map(|(name, _)| name).collect());
}

#[test]
fn every_form_agrees_with_a_tree() {
    let (mut random, mut encodings) = (fastrand::Rng::with_seed(3), BTreeSet::new());
    for round in 0..60 {
        let config = Config {
            hash_max_listpack_entries: random.usize(..150),
            hash_max_listpack_value: [64, 1000, 1000][random.usize(..3)],
            ..Config::default()
        };
        let (mut entry, mut model) = (Entry::new(b"key", Kind::Hash, &[]), Model::new());
        for now in 1..300 {
            let (name, value) = (random_string(&mut random), random_string(&mut random));
            let deadline = (round % 2 == 1 && random.bool()).then(|| now + random.i64(0..100));
            let found = Hash::of(&entry).field(&name);
            let found = found.map(|field| (field.value.to_vec(), field.deadline));
            assert_eq!(found.as_ref(), model.get(&name));
            match random.u8(..20) {
                0 => expire(&mut entry, &mut model, now),
                1..6 => assert_eq!(remove(&mut entry, &name), model.remove(&name).is_some()),
                6..9 => {
                    set_deadline(&mut entry, &name, deadline);
                    model.entry(name).and_modify(|field| field.1 = deadline);
                }
                _ => {
                    let is_new = insert(&mut entry, &name, &value, deadline, &config);
                    assert_eq!(is_new, model.insert(name, (value, deadline)).is_none());
                }
            }
            let hash = Hash::as_of(Some(&entry), now);
            let is_live = |deadline: Option<i64>| deadline.is_none_or(|at| at >= now);
            let live = model.values().filter(|field| is_live(field.1)).count();
            assert_eq!((hash.len(), hash.live_len(usize::MAX)), (model.len(), live));
            let earliest = model.values().filter_map(|field| field.1).min();
            assert!(hash.due_at() <= earliest && hash.due_at().is_some() == earliest.is_some());
            match hash.random() {
                Some(field) => assert!(is_live(model[&*field.name].1)),
                None => assert_eq!(live, 0),
            }
        }
        let copy = entry.copy_as(b"copy");
        assert_eq!(contents(&Hash::of(&copy)), model);
        encodings.insert(copy.encoding());
    }
    assert!(
        encodings
            .into_iter()
            .eq(["hashtable", "listpack", "listpackex"])
    );
}

#[test]
fn no_field_outlives_its_deadline_while_a_table_grows_shrinks_and_is_copied() {
    let (mut random, config) = (fastrand::Rng::with_seed(4), Config::default());
    let (mut entry, mut model) = (Entry::new(b"key", Kind::Hash, &[]), Model::new());
    for now in 1..200 {
        for _ in 0..if now % 100 < 30 { 500 } else { 0 } {
            let name = random.u16(..).to_string().into_bytes();
            let deadline = (random.u8(..50) > 0).then(|| now + random.i64(0..60));
            insert(&mut entry, &name, b"", deadline, &config);
            model.insert(name, (Vec::new(), deadline));
        }
        if now % 25 == 0 {
            entry = entry.copy_as(b"key");
        }
        expire(&mut entry, &mut model, now);
    }
    assert_eq!((contents(&Hash::of(&entry)), due_at(&entry)), (model, None));
}
