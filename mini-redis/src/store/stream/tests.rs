use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

type Words = Vec<Vec<u8>>;

const LIMITS: NodeLimits = NodeLimits {
    entries: 7,
    bytes: 600,
};

fn word(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..4) {
        0 => (rng.i64(..) >> rng.u8(..64)).to_string().into(),
        1 => vec![rng.u8(..); rng.usize(..200)],
        _ => rng.choice(["", "0", "-0", "07", "a"]).unwrap().into(),
    }
}

fn owned(entry: StreamEntry<'_>) -> (Id, Words) {
    let words = entry.fields().flat_map(|(name, value)| [name, value]);
    (entry.id, words.map(|word| word.as_ref().to_vec()).collect())
}

#[test]
fn entries_behave_like_an_ordered_map() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (mut entries, mut model) = (Entries::default(), BTreeMap::<Id, Words>::new());
        for _ in 0..1000 {
            let last = entries.counters().last_id;
            let mut near = || Id::new(last.ms.saturating_sub(rng.u64(..30)), rng.u64(..3));
            let (id, other) = (near(), near());
            let before = model.len();
            match rng.u8(..40) {
                0 => {
                    model.retain(|&kept, _| kept >= id);
                    assert_eq!(entries.trim(Keep::From(id)), before - model.len());
                }
                1 => {
                    let (count, limit) = (rng.usize(..40), rng.usize(..40));
                    let removed = entries.trim_nodes(Keep::Newest(count), limit);
                    let most = before.saturating_sub(count).min(limit);
                    assert!(removed <= most && removed + LIMITS.entries > most);
                    (0..removed).for_each(|_| _ = model.pop_first());
                }
                2..15 => assert_eq!(entries.remove(id), model.remove(&id).is_some()),
                _ => {
                    let id = (last.next().unwrap()).max(Id::new(last.ms + rng.u64(..2), id.seq));
                    let mut words: Words = (0..2 * rng.u8(1..3)).map(|_| word(&mut rng)).collect();
                    if rng.bool() {
                        words
                            .iter_mut()
                            .step_by(2)
                            .for_each(|name| *name = b"a".into());
                    }
                    entries.append(id, &words, LIMITS).unwrap();
                    model.insert(id, words);
                }
            }
            let within = model.range(id..).take_while(|(id, _)| **id <= other);
            let within: Vec<_> = within.map(|(id, words)| (*id, words.clone())).collect();
            assert!(
                entries.range(id..=other).map(owned).eq(within.clone()),
                "seed {seed}"
            );
            assert!(
                entries
                    .reverse_range(id..=other)
                    .map(owned)
                    .eq(within.into_iter().rev())
            );
            assert_eq!(entries.get(id).is_some(), model.contains_key(&id));
            assert_eq!(entries.len(), model.len());
        }
    }
}

#[test]
fn a_pending_entry_has_one_owner() {
    let (mut rng, mut model) = (Rng::with_seed(1), BTreeMap::new());
    let mut group = Group::new(Progress::default());
    for count in 0..3000 {
        let (id, name) = (Id::new(rng.u64(..20), 0), [rng.u8(..4)]);
        match rng.u8(..10) {
            0 => {
                model.retain(|_, owner| *owner != name);
                group.remove_consumer(&name);
            }
            1..4 => assert_eq!(group.acknowledge(id), model.remove(&id).is_some()),
            _ => {
                _ = group.add_consumer(&name, 0, None);
                group.assign(id, &name, Delivery { at: 0, count }).unwrap();
                model.insert(id, name);
            }
        }
        assert!(group.pending().keys().eq(model.keys()));
        for consumer in group.consumers() {
            let own = model.keys().filter(|id| model[id] == consumer.name());
            assert!(own.eq(consumer.pending()));
        }
    }
}

#[test]
fn rebuilding_refuses_what_does_not_fit() {
    use Inconsistent::*;
    let (mut stream, id) = (Stream::default(), Id::new(5, 0));
    let entries = &mut stream.entries;
    assert_eq!(entries.append(id, &["a"], LIMITS), Err(UnpairedFields));
    entries.append(id, &["a", "b"], LIMITS).unwrap();
    assert_eq!(entries.append(id, &["a", "b"], LIMITS), Err(IdOutOfOrder));
    for (last_id, max_deleted_id, entries_added, refusal) in [
        (Id::ZERO, Id::ZERO, 1, LastIdBelowEntry),
        (id, Id::MAX, 1, LastIdBelowDeleted),
        (id, id, 0, EntriesAdded),
        (id, id, u64::MAX, EntriesAdded),
    ] {
        let counters = Counters {
            last_id,
            max_deleted_id,
            entries_added,
        };
        assert_eq!(entries.set_counters(counters), Err(refusal));
    }
    let delivery = Delivery { at: 0, count: 1 };
    let group = stream.add_group(b"g", Progress::default()).unwrap();
    assert_eq!(group.add_pending(id, b"c", delivery), Err(UnknownConsumer));
    group.add_consumer(b"c", 0, None).unwrap();
    assert_eq!(group.add_consumer(b"c", 0, None), Err(RepeatedConsumer));
    group.add_pending(id, b"c", delivery).unwrap();
    assert_eq!(group.add_pending(id, b"c", delivery), Err(RepeatedPending));
    assert_eq!(
        stream.add_group(b"g", Progress::default()).err(),
        Some(RepeatedGroup)
    );
}
