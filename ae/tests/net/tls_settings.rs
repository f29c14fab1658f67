//! Certificate and key files, as people save them.

use std::fs;
use std::io::ErrorKind;

use ae::net::tls::{Authorities, Identity};

use crate::support::certificates::{STRANGER, TRUSTED};

/// The error for these contents, with the folder taken out of its paths.
fn complaint(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["my.crt", "my.key"].map(|name| folder.path().join(name));
    fs::write(&paths[0], chain).unwrap();
    fs::write(&paths[1], key).unwrap();
    let message = Identity::from_files(&paths[0], &paths[1])
        .err()?
        .to_string();
    Some(message.replace(&format!("{}/", folder.path().display()), ""))
}

#[test]
fn untidy_files_work_like_clean_ones() {
    let styles: [fn(&str) -> String; 6] = [
        |pem| pem.replace('\n', "\r\n"),
        |pem| format!("\u{feff}{pem}"),
        |pem| format!("\n\nBag Attributes\n  subject=localhost\n{pem}\n\n"),
        |pem| pem.trim_end().to_owned(),
        |pem| pem.replace('\n', " \n"),
        |_| format!("{}{}", TRUSTED.key, TRUSTED.chain),
    ];
    for style in styles {
        assert_eq!(complaint(style(&TRUSTED.chain), style(&TRUSTED.key)), None);
        Authorities::from_pem(style(&TRUSTED.root.pem())).unwrap();
    }
}

#[test]
fn a_wrong_file_is_named_with_the_cause() {
    let (chain, key) = (TRUSTED.chain.as_bytes(), TRUSTED.key.as_bytes());
    let pem = |label, body| format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n");
    let locked = TRUSTED.key.replace("PRIVATE", "ENCRYPTED PRIVATE");
    let locked_old = pem(
        "RSA PRIVATE KEY",
        "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\nAAAA",
    );
    let cases = [
        (complaint(key, chain), "my.crt: no certificate in PEM form"),
        (
            complaint(TRUSTED.leaf.der(), key),
            "my.crt: no certificate in PEM form",
        ),
        (complaint(chain, ""), "my.key: no private key in PEM form"),
        (
            complaint(&chain[..200], key),
            "my.crt: bad PEM: an END line is missing",
        ),
        (complaint(pem("CERTIFICATE", "!"), key), "my.crt: bad PEM"),
        (
            complaint(pem("CERTIFICATE", "AAAA"), key),
            "my.crt: certificate 1 is not a usable",
        ),
        (
            complaint(chain, pem("PRIVATE KEY", "AAAA")),
            "my.key: not an RSA",
        ),
        (complaint(chain, locked), "my.key: the key has a passphrase"),
        (
            complaint(chain, locked_old),
            "my.key: the key has a passphrase",
        ),
        (
            complaint(chain, &STRANGER.key),
            "my.key: not the key of the first certificate in my.crt",
        ),
        (
            complaint(vec![b'\n'; (16 << 20) + 1], key),
            "my.crt: larger than 16 MiB",
        ),
    ];
    for (message, start) in cases {
        let message = message.expect(start);
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn authorities_name_a_missing_file_and_a_broken_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ca.crt");
    let error = Authorities::from_file(&path).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().starts_with(path.to_str().unwrap()));

    let broken = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    fs::write(&path, TRUSTED.root.pem() + broken).unwrap();
    let message = Authorities::from_file(&path).unwrap_err().to_string();
    assert!(
        message.contains("ca.crt: certificate 2 is not"),
        "{message}"
    );

    let none = Authorities::from_files([""; 0]).unwrap_err();
    assert_eq!(none.kind(), ErrorKind::InvalidInput);
}
