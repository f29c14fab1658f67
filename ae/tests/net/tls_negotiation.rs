//! What a handshake agrees on: the certificate, the protocol, the version and the cipher suite.

use std::io::ErrorKind;
use std::net::TcpStream;
use std::sync::Arc;

use ae::BackendKind;
use ae::net::tls::{Authorities, ClientAuth, ClientSettings, Identity, ServerSettings, Version};
use ae::net::{ConnectionId, Stream};
use rustls::{CipherSuite, ClientConfig, ClientConnection, ProtocolVersion, RootCertStore};

use crate::support::certificates::{STRANGER, TRUSTED};
use crate::support::{Rig, Transport};

fn serving(settings: &ServerSettings) -> Rig {
    let (mut rig, settings) = (
        Rig::new(BackendKind::default(), Transport::Tls),
        settings.clone(),
    );
    rig.server.wrap = Box::new(move |stream| stream.accept_tls(&settings));
    rig
}

/// Our client's id and our server's, once both have had `on_handshake`, or why the client ended.
fn shake(rig: &mut Rig, client: &ClientSettings, name: &str) -> Result<[ConnectionId; 2], String> {
    rig.server.handshakes.clear();
    let stream = Stream::connect(rig.address.clone()).unwrap();
    let stream = stream.connect_tls(client, name).unwrap();
    let id = rig
        .server
        .table
        .add(&mut rig.el, stream, "outbound")
        .unwrap();
    rig.until(|server| server.handshakes.len() == 2 || server.reason(id).is_some());
    match rig.server.reason(id) {
        Some(reason) => Err(reason.to_owned()),
        None => Ok([id, *rig.server.accepted.last().unwrap()]),
    }
}

/// What a client that is not ours, and offers everything, comes away with.
fn agreed_with(settings: &ServerSettings) -> (ProtocolVersion, CipherSuite) {
    let mut rig = serving(settings);
    let mut roots = RootCertStore::empty();
    roots.add(TRUSTED.root.der().clone()).unwrap();
    #[allow(deprecated, reason = "it picks ring, the one provider that is built")]
    let config = ClientConfig::builder()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let mut tls = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
    let mut socket = TcpStream::connect(rig.address.to_string()).unwrap();
    socket.set_nonblocking(true).unwrap();
    rig.until(|_| {
        if let Err(error) = tls.complete_io(&mut socket) {
            assert_eq!(error.kind(), ErrorKind::WouldBlock, "{error}");
        }
        !tls.is_handshaking()
    });
    (
        tls.protocol_version().unwrap(),
        tls.negotiated_cipher_suite().unwrap().suite(),
    )
}

#[test]
fn the_name_chooses_the_certificate_and_can_be_read() {
    let names = ["*.shop.test", "www.shop.test"];
    let made = names.map(|name| rcgen::generate_simple_self_signed([name.to_owned()]).unwrap());
    let identity = |index: usize| {
        Identity::from_pem(
            made[index].cert.pem(),
            made[index].signing_key.serialize_pem(),
        )
        .unwrap()
    };
    let mut settings = TRUSTED.server(ClientAuth::Off);
    let named = [
        ("*.Shop.test", identity(0)),
        ("WWW.shop.test.", identity(1)),
    ];
    settings.set_named_identities(named).unwrap();
    // A later change keeps them.
    settings.set_versions(&[Version::Tls13]).unwrap();
    let trusted = TRUSTED.root.pem() + &made[0].cert.pem() + &made[1].cert.pem();
    let client = ClientSettings::new(&Authorities::from_pem(trusted).unwrap(), None).unwrap();

    let mut rig = serving(&settings);
    for (asked, shown, heard) in [
        ("api.shop.test", &made[0].cert, Some("api.shop.test")),
        ("Www.Shop.Test", &made[1].cert, Some("www.shop.test")),
        ("localhost", &TRUSTED.leaf, Some("localhost")),
        ("127.0.0.1", &TRUSTED.leaf, None),
    ] {
        let [ours, theirs] = shake(&mut rig, &client, asked).unwrap();
        assert_eq!(rig.stream(ours).peer_certificate(), Some(&shown.der()[..]));
        assert_eq!(
            (
                rig.stream(theirs).server_name(),
                rig.stream(ours).server_name()
            ),
            (heard, None)
        );
    }
    for beyond_the_wildcard in ["shop.test", "a.b.shop.test"] {
        let reason = shake(&mut rig, &client, beyond_the_wildcard).unwrap_err();
        assert!(reason.contains("localhost"), "{reason}");
    }
    let error = settings
        .set_named_identities([("shop.test:443", identity(0))])
        .unwrap_err();
    assert_eq!(error.to_string(), "\"shop.test:443\" is not a DNS name");
}

#[test]
fn alpn_follows_the_servers_order_and_both_ends_can_read_it() {
    let mut settings = TRUSTED.server(ClientAuth::Off);
    settings.set_alpn(["h2", "http/1.1"]).unwrap();
    let (mut rig, mut client) = (serving(&settings), TRUSTED.client(None));
    for (offered, agreed) in [
        (&["http/1.1", "h2"][..], Some("h2")),
        (&["smtp", "http/1.1"], Some("http/1.1")),
        (&[], None),
    ] {
        client.set_alpn(offered).unwrap();
        let ids = shake(&mut rig, &client, "localhost").unwrap();
        assert_eq!(
            ids.map(|id| rig.stream(id).alpn_protocol()),
            [agreed.map(str::as_bytes); 2]
        );
    }
    client.set_alpn(["smtp"]).unwrap();
    let reason = shake(&mut rig, &client, "localhost").unwrap_err();
    assert!(reason.contains("NoApplicationProtocol"), "{reason}");

    for bad in [vec![vec![]], vec![vec![0; 256]], vec![vec![0]; 65]] {
        assert_eq!(
            settings.set_alpn(bad).unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    }
}

#[test]
fn a_server_keeps_to_its_versions_and_its_order_of_suites() {
    use CipherSuite::*;
    use ProtocolVersion::{TLSv1_2, TLSv1_3};

    let mut settings = TRUSTED.server(ClientAuth::Off);
    assert_eq!(agreed_with(&settings).0, TLSv1_3);
    settings.set_versions(&[Version::Tls12]).unwrap();
    assert_eq!(agreed_with(&settings).0, TLSv1_2);

    settings
        .set_versions(&[Version::Tls12, Version::Tls13])
        .unwrap();
    let chosen = ["tls_chacha20_poly1305_sha256", "TLS_AES_256_GCM_SHA384"];
    settings.set_cipher_suites(chosen).unwrap();
    assert_eq!(
        agreed_with(&settings),
        (TLSv1_3, TLS13_CHACHA20_POLY1305_SHA256)
    );
    settings
        .set_cipher_suites(["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"])
        .unwrap();
    assert_eq!(
        agreed_with(&settings),
        (TLSv1_2, TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256)
    );

    let unknown = settings.set_cipher_suites(["RC4"]).unwrap_err().to_string();
    assert!(
        unknown.starts_with("unknown cipher suite \"RC4\"; there are TLS_AES_"),
        "{unknown}"
    );
    for versions in [&[Version::Tls13][..], &[]] {
        assert_eq!(
            settings.set_versions(versions).unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    }
    assert_eq!(
        agreed_with(&settings).0,
        TLSv1_2,
        "a failure changes nothing"
    );
}

#[test]
fn a_client_keeps_to_its_versions_and_suites() {
    let mut settings = TRUSTED.server(ClientAuth::Off);
    settings
        .set_cipher_suites(["TLS_AES_128_GCM_SHA256"])
        .unwrap();
    let mut rig = serving(&settings);
    let [mut old, mut picky, mut fitting] = [(); 3].map(|()| TRUSTED.client(None));
    old.set_versions(&[Version::Tls12]).unwrap();
    picky.set_cipher_suites(["TLS_AES_256_GCM_SHA384"]).unwrap();
    fitting
        .set_cipher_suites(["TLS_AES_128_GCM_SHA256"])
        .unwrap();
    let outcomes =
        [old, picky, fitting].map(|client| shake(&mut rig, &client, "localhost").is_ok());
    assert_eq!(outcomes, [false, false, true]);
}

#[test]
fn without_the_name_check_the_authority_is_still_checked() {
    let mut client = TRUSTED.client(None);
    let mut rig = serving(&TRUSTED.server(ClientAuth::Off));
    assert!(shake(&mut rig, &client, "192.0.2.1").is_err());
    client.set_name_check(false).unwrap();
    for version in [Version::Tls12, Version::Tls13] {
        client.set_versions(&[version]).unwrap();
        shake(&mut rig, &client, "192.0.2.1").unwrap();
    }
    let mut untrusted = serving(&STRANGER.server(ClientAuth::Off));
    assert!(shake(&mut untrusted, &client, "localhost").is_err());
}
