//! HyperLogLog. The differential test compares its strings with Redis's, byte for byte.

use crate::support::Server;
use crate::support::replication::{catch_up, follow};

#[test]
fn a_count_is_close_in_both_encodings() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check("PFSELFTEST => +OK");
    for (total, encoding) in [(500, "sparse"), (50_000, "dense")] {
        let elements = (0..total).map(|number| number.to_string());
        client.call_words(["PFADD".into(), "h".into()].into_iter().chain(elements));
        client.check(&format!(
            "PFDEBUG ENCODING h => +{encoding}\nPFADD h 1 2 => 0"
        ));
        let count = client.call("PFCOUNT h").integer();
        assert!(count.abs_diff(total) < total as u64 / 40, "{count}");
        client.check(&format!("PFCOUNT h h missing => {count}"));
    }
}

#[test]
fn a_corrupt_string_is_an_error_and_stays_as_it_is() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let sparse = |runs: &[u8]| [b"HYLL\x01\0\0\0\0\0\0\0\0\0\0\x80", runs].concat();
    for (string, code) in [
        (b"HYLL".to_vec(), "WRONGTYPE"),
        (b"HYLL\0\0\0\0\0\0\0\0\0\0\0\0short".to_vec(), "WRONGTYPE"),
        (b"HYLL\x02\0\0\0\0\0\0\0\0\0\0\0".to_vec(), "WRONGTYPE"),
        (sparse(b""), "INVALIDOBJ"),
        (sparse(b"\x7f"), "INVALIDOBJ"),
        (sparse(b"\x7f\xfe"), "INVALIDOBJ"),
        (sparse(&b"\x7f\xff".repeat(200_000)), "INVALIDOBJ"),
    ] {
        client.call_words([&b"SET"[..], b"h", &string]);
        for command in ["PFCOUNT h", "PFCOUNT h other", "PFMERGE other h"] {
            client.check(&format!("{command} => -{code} ..."));
        }
        assert!(client.call("GET h").bytes() == string);
    }
    client.check("EXISTS other => 0");
}

#[test]
fn random_damage_gets_a_reply() {
    let (server, mut random) = (Server::start(&[]), fastrand::Rng::with_seed(2));
    let mut client = server.client();
    for round in 0..240 {
        let elements = (0..[3, 300, 3000][round % 3]).map(|_| random.u32(..).to_string());
        client.call_words(["PFADD".into(), "h".into()].into_iter().chain(elements));
        let offset = random
            .i64(15..client.call("STRLEN h").integer())
            .to_string();
        client.call_words([&b"SETRANGE"[..], b"h", offset.as_bytes(), &[random.u8(..)]]);
        for command in ["PFADD h a b c d", "PFCOUNT h", "PFMERGE h"] {
            let reply = client.call(command);
            assert!(
                !reply.is_error() || reply.text().starts_with("INVALIDOBJ"),
                "{reply}"
            );
        }
        client.check("DEL h => 1");
    }
}

#[test]
fn counting_on_a_replica_leaves_its_string_as_the_masters() {
    let [master, replica] = [(); 2].map(|()| Server::start(&[]));
    follow(&replica, master.port);
    let (mut writer, mut reader) = (master.client(), replica.client());
    for command in ["PFADD h a b", "PFCOUNT h"] {
        writer.call(command);
        catch_up(&master, &replica);
        reader.check("PFCOUNT h => 2");
        assert_eq!(reader.call("GET h"), writer.call("GET h"));
    }
}

#[test]
fn a_sparse_string_longer_than_any_valid_one_takes_no_element() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check(
        "PFADD h => 1
        SETRANGE h 40000 x => 40001
        PFADD h a => -INVALIDOBJ ...
        PFDEBUG DECODE h => -INVALIDOBJ ...",
    );
}
