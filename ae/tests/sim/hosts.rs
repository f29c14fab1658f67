//! A host's loop behaves as it would under `run`.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::thread;

use ae::net::Stream;
use ae::sim::Simulation;
use ae::{EventLoop, Flags, Next, Pool, Tasks};

use crate::support::*;

type Log = Vec<&'static str>;

#[test]
fn hooks_come_in_pairs_around_all_other_code() {
    let mut sim = Simulation::new(0);
    let host = sim.add_host("host", |el: &mut EventLoop<Log>| {
        el.set_before_sleep(|_, log| log.push(")"));
        el.set_after_sleep(|_, log| log.push("("));
        el.create_time_event(2 * SECOND, |el, log, _| {
            log.push("stop");
            el.stop();
            Next::After(SECOND)
        });
        Ok(vec!["(boot"])
    });
    let host = host.unwrap();
    sim.run_for(SECOND).unwrap();
    host.call(|_, log| log.push("a"));
    host.call(|_, log| log.push("b"));
    sim.run_until(9 * SECOND, || !host.is_running()).unwrap();
    assert_eq!(host.state().concat().replace("()", ""), "(boot)(ab)(stop");
    assert!(!sim.is_running("host"));
}

#[test]
fn a_host_exits_when_nothing_keeps_it_alive() {
    let mut sim = Simulation::new(0);
    let host = sim.add_host("host", |el| {
        let tick = el.create_time_event(SECOND, |_, ticks: &mut u32, _| {
            *ticks += 1;
            Next::After(SECOND)
        });
        el.set_time_event_background(tick, true);
        el.create_time_event(SECOND * 7 / 2, |_, _, _| Next::Stop);
        Ok(0)
    });
    sim.run_for(std::time::Duration::MAX).unwrap();
    assert_eq!((*host.unwrap().state(), sim.is_running("host")), (3, false));
}

#[test]
fn an_error_of_a_loop_or_a_boot_names_the_host_and_closes_its_sockets() {
    with_a_connection(|sim, client, server| {
        server.call(|el, _| el.stop_with_error(ErrorKind::StorageFull.into()));
        let error = sim.run_for(SECOND).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
        assert!(
            error
                .to_string()
                .starts_with("server exits: no storage space (seed ")
        );
        sim.run_for(SECOND).unwrap();
        assert_eq!(events(client), [Event::Eof]);

        let error = sim
            .add_host::<()>("bad", |_| Err(io::Error::other("no disk")))
            .unwrap_err();
        assert!(error.to_string().starts_with("bad fails to boot: no disk"));
        let twin = sim.add_host("Client", |_| Ok(())).unwrap_err();
        assert_eq!(twin.kind(), ErrorKind::AlreadyExists);
    });
}

#[test]
fn what_boot_captures_outlives_a_crash_and_timers_do_not() {
    let (mut sim, disk) = (Simulation::new(0), Rc::new(Cell::new(0)));
    let own = disk.clone();
    let boot = move |el: &mut EventLoop<u32>| {
        let disk = own.clone();
        el.create_time_event(SECOND, move |_, _, _| {
            disk.update(|ticks| ticks + 1);
            Next::After(SECOND)
        });
        Ok(own.get())
    };
    let host = sim.add_host("host", boot).unwrap();
    sim.run_for(SECOND * 5 / 2).unwrap();
    sim.crash("host");
    sim.run_for(9 * SECOND).unwrap();
    sim.restart("host").unwrap();
    sim.run_for(SECOND * 3 / 2).unwrap();
    assert_eq!((*host.state(), disk.get()), (2, 3));
}

#[test]
fn a_host_that_never_sleeps_does_not_stop_the_clock() {
    with_a_connection(|sim, client, server| {
        server.call(|el, _| el.set_dont_wait(true));
        client.call(|_, node| node.say(b"x"));
        sim.run_until(SECOND, || server.state().heard == b"x")
            .unwrap();
    });
}

#[test]
fn a_nested_iteration_works_unless_it_would_sleep() {
    with_two_hosts(|_, client, _| {
        let outcomes = client.call(|el, node| {
            let flags = [Flags::ALL_EVENTS | Flags::DONT_WAIT, Flags::ALL_EVENTS];
            flags.map(|flags| el.process_events(node, flags).map_err(|error| error.kind()))
        });
        assert_eq!(outcomes, Some([Ok(0), Err(ErrorKind::Deadlock)]));
    });
}

#[test]
fn a_pools_jobs_run_in_order_on_this_thread_and_beat_a_timeout() {
    with_two_hosts(|sim, client, _| {
        let here = thread::current().id();
        let pool = client.call(|el, _| {
            let pool = Pool::new(3).unwrap();
            for job in 0..10 {
                let work = move || (job, thread::current().id());
                pool.spawn(el, work, move |_, node: &mut Node, (job, thread)| {
                    assert_eq!(thread, here);
                    node.heard.push(job);
                })
                .unwrap();
            }
            pool
        });
        let pool = pool.unwrap();
        assert_eq!(pool.pending(), 10);
        sim.run_until(5 * SECOND, || pool.pending() <= 5).unwrap();
        client.call(|el, node| pool.drain(el, node));
        assert_eq!(client.state().heard, Vec::from_iter(0..10));
    });
}

#[test]
fn futures_and_channels_work_on_a_host() {
    with_two_hosts(|sim, client, server| {
        let hear = |_: &mut Loop, node: &mut Node, byte| node.heard.push(byte);
        let (sender, _) = server.call(|el, _| ae::channel(el, hear).unwrap()).unwrap();
        let future = async move {
            ae::sleep(3600 * SECOND).await;
            sender.send(2).unwrap();
            1
        };
        client.call(|el, _| Tasks::new().unwrap().spawn(el, future, hear).unwrap());
        sim.run_for(3599 * SECOND).unwrap();
        assert!(client.state().heard.is_empty());
        sim.run_for(2 * SECOND).unwrap();
        assert_eq!([client.state().heard[0], server.state().heard[0]], [1, 2]);
    });
}

#[test]
fn a_simulated_socket_is_refused_by_a_real_loop_and_by_the_kernel() {
    let mut sim = Simulation::new(0);
    let host = add_node(&mut sim, "host");
    let stream = host
        .call(|_, _| Stream::connect(([127, 0, 0, 1], PORT)).unwrap())
        .unwrap();
    let copied = nix::unistd::dup(&stream);
    assert_eq!(copied.unwrap_err(), nix::errno::Errno::EBADF);
    let refusal = Node::default()
        .table
        .add(&mut Loop::new().unwrap(), stream, ())
        .unwrap_err();
    assert!(refusal.to_string().contains("simulated host"), "{refusal}");
}

#[test]
fn hundreds_of_hosts_can_all_talk_to_each_other_with_no_real_fd() {
    const HOSTS: usize = 200;
    let mut sim = Simulation::new(0);
    let names = Vec::from_iter((0..HOSTS).map(|number| format!("node{number}")));
    let hosts = Vec::from_iter(names.iter().map(|name| add_node(&mut sim, name)));
    for host in &hosts {
        for name in &names {
            dial(&sim, host, name);
            host.call(|_, node| node.say(b"x"));
        }
    }
    sim.run_for(SECOND).unwrap();
    assert!(hosts.iter().all(|host| host.state().heard.len() == HOSTS));
}

#[test]
fn a_real_fd_is_heard_though_the_next_packet_wakes_nobody() {
    with_a_connection(|sim, client, server| {
        let hear = |_: &mut Loop, node: &mut Node, byte| node.heard.push(byte);
        let (sender, _) = server.call(|el, _| ae::channel(el, hear).unwrap()).unwrap();
        server.call(|_, node| node.table.pause_reading(node.newest.unwrap()));
        sim.set_latency(SECOND / 5000..=SECOND / 5000);
        let own = sender.clone();
        client.call(|el, _| {
            el.create_time_event(SECOND, move |_, node, _| {
                node.say(b"x");
                own.send(7).unwrap();
                Next::Stop
            })
        });
        sim.run_until(2 * SECOND, || server.state().heard == [7])
            .unwrap();
    });
}

#[test]
fn a_restart_drops_jobs_and_tasks_that_hold_their_own_pool() {
    let (mut sim, held) = (Simulation::new(0), Rc::new(()));
    let host = add_node(&mut sim, "host");
    host.call(|el, _| {
        let (pool, tasks) = (Pool::new(1).unwrap(), Tasks::new().unwrap());
        let [for_job, for_task] = [(); 2].map(|()| (pool.clone(), tasks.clone(), held.clone()));
        pool.spawn(el, || {}, |_, _, ()| drop(for_job)).unwrap();
        tasks
            .spawn(el, ae::sleep(SECOND), |_, _, ()| drop(for_task))
            .unwrap();
    });
    sim.restart("host").unwrap();
    assert_eq!(Rc::strong_count(&held), 1);
}
