//! What passes through the proxy when nothing goes wrong, and what it refuses.

use ae::net::Connections;

use super::peers::{Reply, Then};
use super::wire::{self, FRAMINGS, Framing, OK};
use super::{SECOND, for_each_seed, get};

#[test]
fn pipelined_bodies_arrive_intact_in_every_framing() {
    for_each_seed(|world| {
        let (mut pipeline, mut uploads, mut downloads) = (Vec::new(), Vec::new(), Vec::new());
        let mut framings = FRAMINGS;
        world.rng.shuffle(&mut framings);
        for (index, framing) in framings.into_iter().enumerate() {
            let (upload, download) = (world.body(20_000), world.body(20_000));
            let mut reply = Reply::new(wire::framed(OK, framing, &download, &mut world.rng));
            if framing == Framing::UntilClose {
                reply.then = Then::Close;
            }
            world.script.set(&format!("/{index}"), reply);
            let start = format!("POST /{index} HTTP/1.1\r\nHost: example\r\n");
            let framing = FRAMINGS[world.rng.usize(..2)];
            pipeline.extend(wire::framed(&start, framing, &upload, &mut world.rng));
            uploads.push(upload);
            downloads.push(download);
        }
        let call = world.call(pipeline);
        call.act(Connections::half_close);
        world.wait_for_end(&call);

        assert_eq!(call.end(), Some(Ok(())));
        for download in downloads {
            assert!(call.take_response(false).unwrap().body == download);
        }
        assert!(!call.has_input());
        let origin = world.origin.state();
        assert!(origin.requests.iter().map(|it| &it.body).eq(&uploads));
    });
}

#[test]
fn both_connections_are_kept_through_answers_with_no_body() {
    for_each_seed(|world| {
        let call = world.call("");
        for (method, head) in [
            ("HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n"),
            ("HEAD", "HTTP/1.1 200 OK\r\n\r\n"),
            ("GET", "HTTP/1.1 204 No Content\r\n\r\n"),
            ("GET", "HTTP/1.1 304 Same\r\nContent-Length: 5\r\n\r\n"),
        ] {
            world.script.set("/", Reply::new(head));
            call.send(format!("\r\n{method} / HTTP/1.1\r\nHost: example\r\n\r\n"));
            world.run_for(SECOND);
            assert_eq!(call.take_response(true).unwrap().head, head);
            assert!(!call.has_input());
        }
        call.send(get("/hello"));
        assert_eq!(world.answer(&call).body, b"hello");
        assert_eq!(world.proxy.state().totals.connects, 1);
    });
}

#[test]
fn headers_about_one_hop_stay_behind() {
    for_each_seed(|world| {
        let start =
            "HTTP/1.1 200 OK\r\nConnection: Inner\r\nInner: 1\r\nKeep-Alive: max=5\r\nA: 1\r\n";
        world
            .script
            .set("/", Reply::new(wire::with_length(start, b"")));
        let call = world.call(
            "PUT / HTTP/1.1\r\nB: 2\r\nconnection: outer, content-length, host\r\nOuter: 1\r\n\
             TE: trailers\r\nUpgrade: h2c\r\nX-Forwarded-For: 192.0.2.1\r\nhost: example\r\n\
             X-Forwarded-Proto: https\r\nContent-Length: 2, 2\r\n\r\nhi",
        );
        let answer = world.answer(&call);
        assert_eq!(
            answer.head,
            format!("{OK}A: 1\r\nContent-Length: 0\r\n\r\n")
        );
        let expected = format!(
            "PUT / HTTP/1.1\r\nHost: example\r\nB: 2\r\nX-Forwarded-For: {}\r\n\
             X-Forwarded-Proto: http\r\nVia: 1.1 http_proxy\r\nContent-Length: 2\r\n\r\n",
            world.sim.address("callers")
        );
        assert_eq!(world.origin.state().requests[0].head, expected);
    });
}

#[test]
fn a_client_that_expects_100_continue_gets_it_before_it_sends() {
    for_each_seed(|world| {
        let interim = "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n";
        world.script.set("/", Reply::new(interim).early());
        let call = world
            .call("PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
        assert_eq!(world.answer(&call).subject(), "103");
        assert_eq!(world.answer(&call).subject(), "100");
        call.send("hi");
        world.run_for(SECOND);
        world.origin.call(|_, origin| {
            let body = &origin.requests[0].body;
            origin.connections.write(origin.newest(), &wire::ok(body));
        });
        assert_eq!(world.answer(&call).body, b"hi");
    });
}

#[test]
fn http_1_0_works_on_either_side() {
    for_each_seed(|world| {
        let body = world.body(5000);
        let start = format!("HTTP/1.1 100 Continue\r\n\r\n{OK}");
        let chunked = wire::framed(&start, Framing::Chunked, &body, &mut world.rng);
        world.script.set("/chunked", Reply::new(chunked));
        let old = wire::with_length("HTTP/1.0 200 OK\r\n", b"old");
        world.script.set("/old", Reply::new(old));

        let call = world.call("GET /old HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
        let answer = world.answer(&call);
        assert_eq!(answer.header("connection"), Some("keep-alive"));
        assert_eq!(answer.body, b"old");
        call.send("GET /chunked HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
        let answer = world.answer(&call);
        assert_eq!(answer.head, format!("{OK}Connection: close\r\n\r\n"));
        assert!(answer.body == body);
        assert_eq!(world.proxy.state().totals.connects, 2);
        let request = world.origin.state().requests[0].clone();
        assert_eq!(request.header("host"), Some("origin:80"));

        let call = world.call("GET /hello HTTP/1.0\n\n");
        assert!(world.wait_for_end(&call) < SECOND);
        assert_eq!(call.take_response(false).unwrap().body, b"hello");
    });
}

#[test]
fn a_bad_request_is_refused_and_never_reaches_the_upstream_whole() {
    let post = |rest: &str| format!("POST /hello HTTP/1.1\r\nHost: a\r\n{rest}");
    let chunks = |body: &str| post(&format!("Transfer-Encoding: chunked\r\n\r\n{body}"));
    let cases = [
        (
            "400",
            post("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
        ),
        (
            "400",
            post("Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"),
        ),
        ("400", post("Content-Length: 1, 2\r\n\r\nab")),
        ("400", post("Content-Length: +1\r\n\r\na")),
        ("400", post("Content-Length:\r\n\r\n")),
        ("400", post("Content-Length: 18446744073709551616\r\n\r\n")),
        ("400", post("Content-Length : 1\r\n\r\na")),
        ("400", post("Content-Length: 9\r\n\r\nshort")),
        ("400", post("Transfer-Encoding: chunked, gzip\r\n\r\n")),
        ("501", post("Transfer-Encoding: gzip, chunked\r\n\r\n")),
        ("400", post("Host: b\r\n\r\n")),
        ("400", post("Folded: a\r\n b\r\n\r\n")),
        ("400", post("Unfinished: ")),
        ("400", chunks("\r\n\r\n")),
        ("400", chunks("x\r\n")),
        ("400", chunks("-1\r\n")),
        ("400", chunks("10000000000000000\r\n")),
        ("400", chunks("1\na\r\n0\r\n\r\n")),
        ("400", chunks("1;a\nb\r\na\r\n0\r\n\r\n")),
        ("400", chunks("1\r\nab\r\n0\r\n\r\n")),
        ("400", chunks("0\r\nGET /hello HTTP/1.1\r\n\r\n")),
        (
            "400",
            "POST /hello HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n".into(),
        ),
        ("400", "GET /hello HTTP/1.1\r\n\r\n".into()),
        ("400", "nonsense\r\n\r\n".into()),
        ("501", "CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n".into()),
    ];
    for_each_seed(|world| {
        for (status, request) in world.rng.choose_multiple(&cases, 3) {
            let call = world.call(request);
            call.act(Connections::half_close);
            world.wait_for_end(&call);
            let answer = call.take_response(false).unwrap();
            assert_eq!(answer.subject(), *status, "{request:?}");
            assert!(!call.has_input());
        }
        world.run_for(SECOND);
        assert!(world.origin.state().requests.is_empty());
    });
}

#[test]
fn a_bad_response_becomes_502() {
    let cases = [
        "",
        "nonsense\r\n\r\n",
        "HTTP/1.1 200 OK\r\nUnfinished: ",
        "HTTP/1.1 099 Low\r\n\r\n",
        "HTTP/1.1 100 Continue\r\nContent-Length: x\r\n\r\n",
        "HTTP/1.1 101 Switching Protocols\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        "HTTP/1.1 200 OK\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    ];
    for_each_seed(|world| {
        let response = world.rng.choice(cases).unwrap();
        world
            .script
            .set("/", Reply::new(response).then(Then::Close));
        let call = world.call(get("/"));
        assert_eq!(world.answer(&call).subject(), "502", "{response:?}");
    });
}

#[test]
fn what_an_upstream_sends_unasked_is_not_the_next_answer() {
    for_each_seed(|world| {
        let twice = [wire::ok(b"first"), wire::ok(b"surplus")].concat();
        world.script.set("/", Reply::new(twice));
        let call = world.call(get("/"));
        assert_eq!(world.answer(&call).body, b"first");
        world.run_for(SECOND);
        call.send(get("/hello"));
        assert_eq!(world.answer(&call).body, b"hello");
    });
}
