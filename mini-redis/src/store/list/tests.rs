use super::*;
use crate::store::samples::{random_string, strings};

fn config(list_max_listpack_size: i64) -> Config {
    Config {
        list_max_listpack_size,
        ..Config::default()
    }
}

#[test]
fn both_forms_agree_with_a_vector() {
    let mut random = fastrand::Rng::with_seed(4);
    for size in [0, 1, 2, 5, 40, -1, -2] {
        let (config, mut conversions) = (config(size), 0);
        let (mut entry, mut model) = (Entry::new(b"key", Kind::List, &[]), Vec::new());
        for step in 0..4_000 {
            let item = match random.u8(..200) {
                0 => vec![b'x'; 9_000],
                _ => random_string(&mut random),
            };
            let end = [End::Head, End::Tail][random.usize(..2)];
            let (len, was) = (model.len(), entry.encoding());
            // Everything but the insertions treats the chosen end as the back.
            let flip = |model: &mut Vec<_>| _ = (end == End::Head).then(|| model.reverse());
            match random.u8(if step % 1_000 < 700 { 0..8 } else { 5..10 }) {
                0..3 => {
                    push(&mut entry, end, &item, &config);
                    model.insert(if end == End::Head { 0 } else { len }, item);
                }
                3..5 => {
                    let index = random.usize(..=len);
                    insert(&mut entry, index, &item, &config);
                    model.insert(index, item);
                }
                5 if len > 0 => {
                    let index = random.usize(..len);
                    replace(&mut entry, index, &item, &config);
                    model[index] = item;
                }
                6 => {
                    let most = [1, 2, usize::MAX][random.usize(..3)];
                    flip(&mut model);
                    while let Some(index) = model.iter().rposition(|found| *found == item)
                        && len - model.len() < most
                    {
                        model.remove(index);
                    }
                    flip(&mut model);
                    let removed = remove_equal(&mut entry, end, &item, most, &config);
                    assert_eq!(removed, len - model.len());
                }
                _ => {
                    let count = random.usize(..5).min(len);
                    remove_end(&mut entry, end, count, &config);
                    flip(&mut model);
                    model.truncate(len - count);
                    flip(&mut model);
                }
            }
            conversions += usize::from(was != entry.encoding());
            assert_same(&entry, &model, random.usize(..model.len().max(1)));
        }
        assert!(conversions >= 2, "size {size}");
    }
}

fn assert_same(entry: &Entry, model: &[Vec<u8>], from: usize) {
    let list = List::of(entry);
    let expected = model.iter().map(|item| Element::new(item));
    assert_eq!(list.len(), model.len());
    assert_eq!(list.peek(End::Head), expected.clone().next());
    assert_eq!(list.peek(End::Tail), expected.clone().next_back());
    assert!(list.iter().rev().eq(expected.rev()));
    let rest = list.runs_from(from).flatten().map(Element::word);
    assert_eq!(strings(rest), model[from..]);
    assert!(model.is_empty() || list.runs_from(0).all(|run| run.len() > 0));
}

#[test]
fn nodes_stay_well_filled() {
    const ITEMS: usize = 20_000;
    let (config, mut random) = (config(-1), fastrand::Rng::with_seed(5));
    let bytes_per_item = |entry: &Entry| {
        let List::Nodes(nodes) = List::of(entry) else {
            panic!("the list is packed");
        };
        nodes.row.iter().map(Node::capacity).sum::<usize>() as f64 / nodes.len as f64
    };
    let mut entry = Entry::new(b"key", Kind::List, &[]);
    (0..ITEMS).for_each(|_| push(&mut entry, End::Tail, b"seven b", &config));
    assert!(bytes_per_item(&entry) < 8.2);
    for _ in 0..ITEMS {
        insert(&mut entry, random.usize(..ITEMS), b"another", &config);
    }
    assert!(bytes_per_item(&entry) < 16.0);
    remove_equal(&mut entry, End::Head, b"seven b", usize::MAX, &config);
    assert!(bytes_per_item(&entry) < 16.0);
}
