//! The TLS port.

use std::fs;
use std::io::{self, BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair,
};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tempfile::TempDir;

use crate::support::cluster::{Node, reserve_ports};
use crate::support::replication::assert_same_data;
use crate::support::{
    Client, MINI_REDIS, PATIENCE, Server, Value, encode, failure_to_start, free_port, wait_until,
};

/// An authority, and a certificate for localhost from it, which serves either end.
struct Issued {
    authority: Certificate,
    certificate: Certificate,
    key: KeyPair,
}

impl Issued {
    fn by(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["localhost".into()]).unwrap();
        let certificate = params.signed_by(&key, &issuer).unwrap();
        Self {
            authority: issuer.as_ref().clone(),
            certificate,
            key,
        }
    }

    fn save(&self, folder: &TempDir) {
        fs::write(folder.path().join("ca.crt"), self.authority.pem()).unwrap();
        fs::write(folder.path().join("server.crt"), self.certificate.pem()).unwrap();
        fs::write(folder.path().join("server.key"), self.key.serialize_pem()).unwrap();
    }
}

struct TlsServer {
    server: Server,
    port: u16,
}

impl TlsServer {
    fn start(folder: &TempDir, flags: &str) -> Self {
        let dir = ["--dir", folder.path().to_str().unwrap()];
        let flags = format!("--tls-cert-file server.crt --tls-key-file server.key {flags}");
        let server = Server::start(&dir.into_iter().chain(flags.split(' ')).collect::<Vec<_>>());
        let opens = |port: &u16| {
            server
                .client()
                .call(&format!("CONFIG SET tls-port {port}"))
                .to_string()
                == "+OK"
        };
        // Another test may take a free port first.
        let port = std::iter::repeat_with(free_port)
            .take(20)
            .find(opens)
            .unwrap();
        Self { server, port }
    }

    /// A client that trusts one authority, and may show a certificate.
    fn connect(
        &self,
        trusted: &Issued,
        shown: Option<&Issued>,
    ) -> StreamOwned<ClientConnection, TcpStream> {
        let mut roots = RootCertStore::empty();
        roots.add(trusted.authority.der().clone()).unwrap();
        #[allow(deprecated, reason = "it picks ring, the one provider that is built")]
        let builder = ClientConfig::builder().with_root_certificates(roots);
        let config = match shown {
            None => builder.with_no_client_auth(),
            Some(Issued {
                certificate, key, ..
            }) => {
                let key = PrivatePkcs8KeyDer::from(key.serialize_der());
                builder
                    .with_client_auth_cert(vec![certificate.der().clone()], key.into())
                    .unwrap()
            }
        };
        let tls = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        let socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        StreamOwned::new(tls, socket)
    }

    /// Whether a long ECHO comes back.
    fn serves(&self, trusted: &Issued, shown: Option<&Issued>) -> bool {
        let mut stream = self.connect(trusted, shown);
        let text = vec![b'x'; 300_000];
        let sent = stream.write_all(&encode([b"ECHO", &text[..]]));
        match sent.and_then(|()| Value::read(&mut BufReader::new(stream))) {
            Ok(reply) => reply.bytes() == text,
            Err(error) => {
                assert_ne!(error.kind(), io::ErrorKind::WouldBlock, "the server hangs");
                false
            }
        }
    }
}

#[test]
fn clients_are_checked_as_tls_auth_clients_says() {
    let (ours, stranger, folder) = (
        Issued::by("us"),
        Issued::by("them"),
        TempDir::new().unwrap(),
    );
    ours.save(&folder);
    let tls = TlsServer::start(&folder, "--tls-ca-cert-file ca.crt");
    let served = || [Some(&ours), None, Some(&stranger)].map(|shown| tls.serves(&ours, shown));
    assert_eq!(served(), [true, false, false]);
    wait_until("the log says why", || {
        (tls.server.log()).contains("TLS: invalid peer certificate: UnknownIssuer")
    });
    tls.server
        .client()
        .check("CONFIG SET tls-auth-clients optional => +OK");
    assert_eq!(served(), [true, true, false]);
    tls.server
        .client()
        .check("CONFIG SET tls-auth-clients no => +OK");
    assert_eq!(served(), [true, true, true]);

    let mut plain = Client::connect(tls.port);
    plain.send("PING");
    assert!(!plain.read_to_end().starts_with(b"+PONG"));
}

#[test]
fn only_hashed_names_in_a_folder_of_authorities_count() {
    let (ours, other, folder) = (
        Issued::by("us"),
        Issued::by("them"),
        TempDir::new().unwrap(),
    );
    ours.save(&folder);
    fs::write(folder.path().join("9d66eef0.0"), other.authority.pem()).unwrap();
    let tls = TlsServer::start(&folder, "--tls-ca-cert-dir .");
    assert!(tls.serves(&ours, Some(&other)) && !tls.serves(&ours, Some(&ours)));
}

#[test]
fn certificates_are_renewed_without_a_restart() {
    let (old, new, folder) = (
        Issued::by("old"),
        Issued::by("new"),
        TempDir::new().unwrap(),
    );
    old.save(&folder);
    let tls = TlsServer::start(&folder, "--tls-auth-clients no");
    fs::write(folder.path().join("server.crt"), new.certificate.pem()).unwrap();
    let mut admin = tls.server.client();
    admin.check("CONFIG SET tls-cert-file server.crt => -ERR CONFIG SET failed (possibly related to argument 'tls-cert-file') - server.key: not the key...");
    assert!(tls.serves(&old, None));
    assert!(!tls.server.log().contains("Cannot go back"));
    new.save(&folder);
    admin.check("CONFIG SET tls-cert-file server.crt => +OK");
    assert!(tls.serves(&new, None) && !tls.serves(&old, None));
}

#[test]
fn missing_files_stop_the_start() {
    let folder = TempDir::new().unwrap();
    Issued::by("us").save(&folder);
    for (flags, cause) in [
        ("--tls-key-file server.key", "tls-port needs tls-cert-file"),
        (
            "--tls-cert-file server.crt --tls-key-file lost",
            "lost: No such file",
        ),
        (
            "--tls-cert-file server.crt --tls-key-file server.key",
            "give tls-ca-cert-file",
        ),
    ] {
        let flags = format!("--port 0 --tls-port {} {flags}", free_port());
        let error = failure_to_start(folder.path(), &flags.split(' ').collect::<Vec<_>>());
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_client_past_maxclients_is_told_why() {
    let (ours, folder) = (Issued::by("us"), TempDir::new().unwrap());
    ours.save(&folder);
    let tls = TlsServer::start(&folder, "--tls-auth-clients no");
    let mut admin = tls.server.client();
    admin.check("CONFIG SET maxclients 1 => +OK");
    admin.wait_for_info("connected_clients", "1");
    for _ in 0..20 {
        let mut stream = tls.connect(&ours, None);
        stream.write_all(b"PING\r\n").unwrap();
        let reply = Value::read(&mut BufReader::new(stream)).unwrap();
        assert_eq!(reply.to_string(), "-ERR max number of clients reached");
    }

    // Those that never shake hands take no client's place.
    let _silent = Vec::from_iter((0..20).map(|_| Client::connect(tls.port)));
    admin.wait_for_info("rejected_connections", "40");
    admin.check("CONFIG SET maxclients 2 => +OK");
    assert!(tls.serves(&ours, None));
}

#[test]
fn a_replica_follows_over_tls_a_master_that_its_authority_vouches_for() {
    let (folder, elsewhere) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    Issued::by("us").save(&folder);
    Issued::by("them").save(&elsewhere);
    let flags = "--tls-ca-cert-file ca.crt --tls-replication yes";
    let master = TlsServer::start(&folder, flags);
    let (replica, stranger) = (
        TlsServer::start(&folder, flags),
        TlsServer::start(&elsewhere, flags),
    );
    let mut writer = master.server.client();
    writer.check("SETRANGE large 3000000 x => 3000001");
    for follower in [&replica, &stranger] {
        (follower.server.client()).check(&format!("REPLICAOF localhost {} => +OK", master.port));
    }
    writer.check("SET k v => +OK\nWAIT 1 0 => 1");
    assert_same_data(&master.server, &replica.server);
    assert!(
        writer
            .info("slave0")
            .contains(&format!("port={},", replica.port))
    );
    wait_until("the stranger gives up", || {
        stranger.server.log().contains("certificate")
    });
    stranger.server.client().check("DBSIZE => 0");
}

#[test]
fn the_versions_and_suites_that_are_chosen_are_the_ones_on_offer() {
    let (folder, issued) = (TempDir::new().unwrap(), Issued::by("ours"));
    issued.save(&folder);
    let tls = TlsServer::start(&folder, "--tls-auth-clients no");
    let agreed = || {
        let mut stream = tls.connect(&issued, None);
        stream.conn.complete_io(&mut stream.sock).unwrap();
        format!("{:?}", stream.conn.negotiated_cipher_suite().unwrap())
    };
    let mut client = tls.server.client();
    client.check(
        "CONFIG SET tls-ciphersuites TLS_AES_128_CCM_SHA256:TLS_CHACHA20_POLY1305_SHA256 => +OK",
    );
    assert_eq!(agreed(), "TLS13_CHACHA20_POLY1305_SHA256");
    client.check(
        r#"CONFIG SET tls-protocols "TLSv1.1 tlsv1.2" tls-ciphers EECDH+AESGCM:!AES256 => +OK"#,
    );
    for refused in [
        "tls-protocols TLSv1.1",
        "tls-protocols SSLv3",
        "tls-ciphers kRSA",
    ] {
        assert!(client.call(&format!("CONFIG SET {refused}")).is_error());
        assert_eq!(agreed(), "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256");
    }
}

#[test]
fn a_cluster_over_tls_takes_only_nodes_of_its_authority_and_gives_each_client_its_kind_of_port() {
    let (ours, folders) = (Issued::by("us"), [(); 2].map(|()| TempDir::new().unwrap()));
    ours.save(&folders[0]);
    Issued::by("them").save(&folders[1]);
    let start = |folder: &TempDir| {
        let (port, path) = (reserve_ports(1), folder.path().display());
        let flags = format!(
            "--tls-port {port} --tls-cluster yes --tls-replication yes --tls-auth-clients no \
             --tls-cert-file {path}/server.crt --tls-key-file {path}/server.key --tls-ca-cert-file {}/ca.crt",
            folders[0].path().display()
        );
        (Node::start(MINI_REDIS, &flags), port)
    };
    let [(first, _), (second, tls_port), (replica, _), (outsider, _)] =
        [0, 0, 0, 1].map(|it| start(&folders[it]));
    first.client().check("CLUSTER ADDSLOTSRANGE 0 16383 => +OK");
    outsider.client().check(&format!(
        "CLUSTER MEET 127.0.0.1 1 {} => +OK",
        first.bus_port
    ));
    second.meet(&first);
    replica.meet(&first);
    replica
        .client()
        .check(&format!("CLUSTER REPLICATE {} => +OK", first.id));
    first.wait_for("SET b 1", "+OK");
    replica.wait_for("DBSIZE", "1");
    second.wait_for("GET b", "-MOVED");
    first.client().check(&format!(
        "CLUSTER SETSLOT 3300 MIGRATING {} => +OK
        MIGRATE 127.0.0.1 {tls_port} b 0 60000 => -ERR Target instance replied with error: MOVED 3300...
        GET {{b}}2 => -ASK 3300 127.0.0.1:{}",
        second.id, second.port
    ));
    outsider.wait_for("CLUSTER INFO", "cluster_known_nodes:1");
    first.wait_for("CLUSTER INFO", "cluster_known_nodes:3");
}
