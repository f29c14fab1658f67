//! The fuzz targets' way in. Each function panics at a fault.

use super::nodes_file;
use super::rules::{Rules, Settings, TICK, View};
use super::wire::{self, Host, Message};

/// Whatever loads must be written as something that loads as the same.
pub fn load_nodes_file(text: &str) {
    if let Ok(Some(view)) = nodes_file::parse(text, false) {
        assert_reloads(&view);
    }
}

/// Has the node of this nodes.conf take `input` as frames, on its links in turn, with time between them.
pub fn receive_frames(text: &str, mut input: &[u8]) {
    let view = nodes_file::parse(text, false)
        .expect("it loads")
        .expect("it has nodes");
    let settings = Settings {
        timeout: 4 * TICK,
        allows_migration: true,
        ..Settings::default()
    };
    let mut rules = Rules::new(view, settings, 1 << 40, fastrand::Rng::with_seed(0));
    rules.data.age = Some(0);
    while let Some(Ok(len)) = input.first_chunk().map(wire::frame_len)
        && let Some(Ok(message)) = input.split_off(..len).map(Message::decode)
    {
        assert_eq!(Message::decode(&message.encode()).as_ref(), Ok(&message));
        rules.now += TICK;
        rules.tick();
        let dialled = Vec::from_iter(
            rules
                .view
                .nodes
                .iter()
                .filter_map(|(_, node)| node.outbound),
        );
        let link = match dialled.get(usize::from(message.header.address.second_port)) {
            Some(&link) => {
                rules.link_connected(link);
                link
            }
            None => rules.link_accepted(Host::from("::1").expect("it is short"), Host::new()),
        };
        rules.receive(link, &message);
        rules.advance();
        rules.orders.clear();
    }
    assert_reloads(&rules.view);
}

fn assert_reloads(view: &View) {
    let reload = |text: &str| {
        let view =
            nodes_file::parse(text, false).unwrap_or_else(|error| panic!("{error:#}\n{text}"));
        nodes_file::write(&view.expect("it has nodes"), false)
    };
    // The first loads settle what a file does not keep, such as suspicions and replicas' epochs.
    let settled = reload(&reload(&nodes_file::write(view, false)));
    assert_eq!(reload(&settled), settled);
}
