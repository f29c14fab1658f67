//! What the handler is given, and when.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ae::Interest;

use crate::support::{Event, LARGE, everywhere};

#[test]
fn what_is_not_consumed_comes_again_with_more_behind_it() {
    everywhere(|rig| {
        rig.server.handle_data(|_, server, _, input| {
            server.seen.push(input.to_vec());
            input.consume(2);
        });
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, b"abcde");
        rig.until(|server| server.table.unconsumed(id) == 3);
        rig.until_asleep();
        rig.send(&mut peer, b"fg");
        rig.until(|server| server.seen.len() == 2);
        assert_eq!(rig.server.seen, [b"abcde", b"cdefg"]);
        assert_eq!(rig.server.table.bytes_read(), 7);
    });
}

#[test]
fn need_holds_back_one_call() {
    everywhere(|rig| {
        rig.server.handle_data(|_, server, _, input| {
            if server.seen.is_empty() {
                input.need(3);
            }
            server.seen.push(input.take(input.len() / 3 * 3));
        });
        let (_, mut peer) = rig.connect();
        for (count, byte) in (1..).zip(b"abcd") {
            rig.send(&mut peer, &[*byte]);
            rig.until(|server| server.table.bytes_read() == count);
        }
        assert_eq!(rig.server.seen, [&b""[..], b"abc", b""]);
    });
}

#[test]
fn a_large_item_is_taken_in_the_buffer_that_it_was_read_into() {
    const SIZE: usize = 1_000_003;
    everywhere(|rig| {
        rig.server
            .handle_data(|_, server, id, input| match server.seen.len() {
                0 => {
                    server.seen.push(input.take(1));
                    input.need(SIZE);
                }
                1 => {
                    let address = input.as_ptr();
                    let item = input.take(SIZE);
                    assert_eq!((item.as_ptr(), item.capacity()), (address, SIZE));
                    server.seen.push(item);
                }
                _ => server.echo(id, input),
            });
        let (_, mut peer) = rig.connect();
        rig.send(&mut peer, &LARGE[..SIZE + 10]);
        rig.expect(&mut peer, &LARGE[SIZE + 1..SIZE + 10]);
        assert!(rig.server.seen[1] == LARGE[1..=SIZE]);
    });
}

#[test]
fn every_byte_is_read_before_eof() {
    everywhere(|rig| {
        rig.server.handle_data(|_, server, _, input| {
            assert!(server.events.is_empty());
            assert!(input.len() <= 16 << 10);
            server.seen.push(input.take(input.len()));
        });
        let (id, mut peer) = rig.connect();
        rig.server.table.pause_reading(id);
        rig.send(&mut peer, &LARGE[..50_000]);
        peer.half_close();
        rig.server.table.resume_reading(id);
        rig.until_closed(id);
        assert!(rig.server.seen.concat() == LARGE[..50_000]);
        assert_eq!(
            rig.server.events,
            [Event::Eof(id), Event::Close(id, "closed".into())]
        );
    });
}

#[test]
fn input_past_the_limit_ends_that_connection_alone() {
    for need in [0, usize::MAX] {
        everywhere(|rig| {
            rig.server.table.set_input_limit(1000);
            let ((hoarder, mut peer), (_, mut bystander)) = (rig.connect(), rig.connect());
            rig.server
                .handle_data(move |_, server, id, input| match id == hoarder {
                    true => input.need(need),
                    false => server.echo(id, input),
                });
            rig.send(&mut peer, &LARGE[..1000]);
            rig.until(|server| server.table.unconsumed(hoarder) == 1000);
            assert!(rig.server.table.is_open(hoarder));
            rig.send(&mut peer, b"!");
            assert_eq!(rig.until_closed(hoarder), "too much unconsumed input");
            rig.send(&mut bystander, &LARGE[..5000]);
            rig.expect(&mut bystander, &LARGE[..5000]);
        });
    }
}

#[test]
fn a_needed_message_past_the_limit_is_refused_even_if_one_read_brings_it() {
    const SIZE: usize = 30_000;
    everywhere(|rig| {
        rig.server.table.set_input_limit(SIZE - 1);
        rig.server.handle_data(|_, _, _, input| {
            assert!(input.len() < SIZE);
            input.need(SIZE);
        });
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, &LARGE[..SIZE]);
        assert_eq!(rig.until_closed(id), "too much unconsumed input");
    });
}

#[test]
fn a_paused_connection_is_not_read_but_is_written() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.pause_reading(id);
        rig.send(&mut peer, b"held");
        rig.server.table.write(id, b"news");
        rig.expect(&mut peer, b"news");
        rig.until_asleep();
        assert_eq!(rig.interest(id), Interest::empty());
        assert_eq!(rig.server.table.bytes_read(), 0);
        rig.server.table.resume_reading(id);
        rig.expect(&mut peer, b"held");
    });
}

#[test]
fn resuming_delivers_held_input_before_eof() {
    everywhere(|rig| {
        rig.server.handle_data(|_, server, id, input| {
            server.seen.push(input.take(1));
            server.table.pause_reading(id);
        });
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, b"abc");
        peer.half_close();
        for count in 1..=3 {
            rig.until(|server| server.seen.len() >= count);
            rig.until_asleep();
            assert_eq!((rig.server.seen.len(), rig.server.events.len()), (count, 0));
            rig.server.table.resume_reading(id);
        }
        assert_eq!(rig.until_closed(id), "closed");
    });
}

#[test]
fn a_handler_that_redelivers_gets_one_turn_an_iteration() {
    everywhere(|rig| {
        rig.server.handle_data(|_, server, id, input| {
            server.seen.push(input.take(input.len().min(100)));
            server.table.redeliver(id);
        });
        let (_, mut peer) = rig.connect();
        rig.send(&mut peer, &LARGE[..16_000]);
        rig.until(|server| !server.seen.is_empty());
        rig.turn();
        assert_eq!(rig.server.seen.len(), 2);
        rig.until(|server| server.seen.concat() == LARGE[..16_000]);
        rig.until_asleep();
    });
}

#[test]
fn redelivery_works_after_eof_and_does_nothing_without_input() {
    everywhere(|rig| {
        rig.server.only_look();
        rig.server.closes_at_eof = false;
        let (id, mut peer) = rig.connect();
        rig.server.table.redeliver(id);
        assert_eq!(rig.turn(), 0);
        rig.send(&mut peer, b"x");
        peer.half_close();
        rig.until(|server| !server.events.is_empty());
        rig.server.table.redeliver(id);
        rig.until_asleep();
        assert_eq!(rig.server.seen, [b"x", b"x"]);
        assert_eq!(rig.server.events, [Event::Eof(id)]);
    });
}

#[test]
fn a_panic_in_on_data_keeps_the_input_and_the_connection() {
    everywhere(|rig| {
        rig.server.handle_data(|_, server, id, input| {
            if input[0] == b'!' {
                input.consume(1);
                panic!("a bug in the handler");
            }
            server.echo(id, input);
        });
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, b"!ab");
        let waits = || rig.until(|server| server.table.bytes_read() > 0);
        assert!(catch_unwind(AssertUnwindSafe(waits)).is_err());
        assert_eq!(rig.server.table.unconsumed(id), 2);
        rig.send(&mut peer, b"c");
        rig.expect(&mut peer, b"abc");
    });
}

#[test]
fn a_larger_read_size_takes_what_has_piled_up_at_once() {
    for size in [56_000, 64 << 10, 1 << 20] {
        everywhere(|rig| {
            rig.server.table.set_read_size(size);
            rig.server
                .handle_data(|_, server, _, input| server.seen.push(input.take(input.len())));
            let (_, mut peer) = rig.connect();
            let bytes = [7; 50_000];
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                peer.write(&mut rest);
            }
            rig.until(|server| !server.seen.is_empty());
            assert!(rig.server.seen[0].len() > 32 << 10);
            rig.until(|server| server.seen.concat() == bytes);
        });
    }
}
