//! Stopping without losing an exchange.

use std::io::ErrorKind;

use ae::net::Connections;

use super::peers::Reply;
use super::{HOUR, MILLISECOND, SECOND, for_each_seed, get, wire};

#[test]
fn an_idle_proxy_exits_at_once_though_no_client_closes() {
    for_each_seed(|world| {
        let calls = [
            world.call(""),
            world.call(get("/hello")),
            world.call("GET /hello HTTP/1.0\r\n\r\n"),
        ];
        world.run_for(SECOND);
        assert_eq!(world.proxy.state().clients.len(), 2);
        world.drain();
        world.assert_exits_within("proxy", MILLISECOND);
        world.run_for(SECOND);
        assert!(calls.iter().all(|call| call.end() == Some(Ok(()))));
    });
}

#[test]
fn exchanges_under_way_finish_and_new_clients_are_refused() {
    for_each_seed(|world| {
        let body = world.body(100_000);
        world.script.set("/", Reply::new(wire::ok(&body)));
        let download = world.call(get("/"));
        download.act(Connections::pause_reading);
        let upload = world.call("PUT /hello HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\nha");
        world.run_for(SECOND);

        world.drain();
        let late = world.call(get("/hello"));
        world.wait_for_end(&late);
        assert_eq!(late.end(), Some(Err(ErrorKind::ConnectionRefused)));

        download.act(Connections::resume_reading);
        upload.send("lf");
        world.assert_exits_within("proxy", 3 * SECOND);
        assert!(world.answer(&download).body == body);
        let answer = world.answer(&upload);
        assert_eq!(answer.body, b"hello");
        assert_eq!(answer.header("connection"), Some("close"));
    });
}

#[test]
fn at_the_limit_of_a_drain_the_rest_are_cut_short_where_it_shows() {
    for_each_seed(|world| {
        world
            .script
            .set("/", Reply::new("HTTP/1.1 200 OK\r\n\r\npart"));
        let call = world.call("GET / HTTP/1.0\r\n\r\n");
        world.run_until(|| call.has_input());
        let limit = world.sim.elapsed() + world.proxy.state().settings.drain_timeout;
        world.drain();
        let error = world.sim.run_for(HOUR).unwrap_err();
        assert!(error.to_string().contains("clients cut off: 1"), "{error}");
        assert!(world.sim.elapsed().abs_diff(limit) <= MILLISECOND);
        world.wait_for_end(&call);
        assert_eq!(call.end(), Some(Err(ErrorKind::ConnectionReset)));
    });
}
