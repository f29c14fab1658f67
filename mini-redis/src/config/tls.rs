//! What `tls-protocols`, `tls-ciphers` and `tls-ciphersuites` mean. They are in OpenSSL's terms.

use ae::net::tls::Version;
use anyhow::{Result, bail, ensure};

use super::Config;

const TLS_13_SUITES: [&str; 3] = [
    "TLS_AES_256_GCM_SHA384",
    "TLS_CHACHA20_POLY1305_SHA256",
    "TLS_AES_128_GCM_SHA256",
];

/// A suite's name for IANA, and the words of a cipher list that select it: first its own name.
type Suite = (&'static str, &'static str);

/// In OpenSSL's order.
#[rustfmt::skip]
const TLS_12_SUITES: [Suite; 6] = [
    ("TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "ECDHE-ECDSA-AES256-GCM-SHA384 ECDSA aECDSA AES AESGCM AES256"),
    ("TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "ECDHE-RSA-AES256-GCM-SHA384 aRSA AES AESGCM AES256"),
    ("TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "ECDHE-ECDSA-CHACHA20-POLY1305 ECDSA aECDSA CHACHA20"),
    ("TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", "ECDHE-RSA-CHACHA20-POLY1305 aRSA CHACHA20"),
    ("TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256 ECDSA aECDSA AES AESGCM AES128"),
    ("TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "ECDHE-RSA-AES128-GCM-SHA256 aRSA AES AESGCM AES128"),
];
const WORDS_FOR_ALL: &str = "ALL DEFAULT HIGH TLSv1.2 ECDH ECDHE EECDH kECDHE kEECDH";

/// Older versions may be named too, and are never used.
pub fn tls_versions(config: &Config) -> Result<Vec<Version>> {
    if config.tls_protocols.trim().is_empty() {
        return Ok(vec![Version::Tls13, Version::Tls12]);
    }
    let mut versions = Vec::new();
    for word in config.tls_protocols.split_ascii_whitespace() {
        match &*word.to_ascii_lowercase() {
            "tlsv1" | "tlsv1.1" => {}
            "tlsv1.2" => versions.push(Version::Tls12),
            "tlsv1.3" => versions.push(Version::Tls13),
            _ => bail!("tls-protocols: {word:?} is not a version, such as TLSv1.2 or TLSv1.3"),
        }
    }
    ensure!(
        !versions.is_empty(),
        "tls-protocols: it must have TLSv1.2 or TLSv1.3"
    );
    Ok(versions)
}

/// IANA's names of those to allow, best first, unless the choice is left open. As in OpenSSL, the
/// names of suites that we lack select nothing.
pub fn cipher_suites(config: &Config) -> Result<Option<Vec<&'static str>>> {
    let (newer, older) = match (&*config.tls_ciphersuites, &*config.tls_ciphers) {
        ("", "") => return Ok(None),
        ("", list) => (TLS_13_SUITES.to_vec(), select(list)),
        (names, "") => (find_each(names), select("ALL")),
        (names, list) => (find_each(names), select(list)),
    };
    let versions = tls_versions(config)?;
    ensure!(
        !newer.is_empty() || !versions.contains(&Version::Tls13),
        "tls-ciphersuites: it must have one of {}",
        TLS_13_SUITES.join(", ")
    );
    ensure!(
        !older.is_empty() || !versions.contains(&Version::Tls12),
        "tls-ciphers: it must select a suite with ECDHE, and AES-GCM or CHACHA20"
    );
    Ok(Some([newer, older].concat()))
}

fn find_each(names: &str) -> Vec<&'static str> {
    let find = |name: &str| TLS_13_SUITES.into_iter().find(|&it| it == name.trim());
    names.split(':').filter_map(find).collect()
}

/// Evaluates a cipher list, such as `EECDH+AESGCM:!AES128`.
fn select(list: &str) -> Vec<&'static str> {
    let (mut allowed, mut chosen) = (TLS_12_SUITES.to_vec(), Vec::<Suite>::new());
    for term in list.split([':', ',', ';', ' ']) {
        let matches = |&(_, own_words): &Suite| {
            let words = own_words.split(' ').chain(WORDS_FOR_ALL.split(' '));
            let mut wanted = term.trim_start_matches(['!', '-', '+']).split('+');
            wanted.all(|wanted| words.clone().any(|word| word == wanted))
        };
        match term.as_bytes() {
            [b'!', ..] => {
                allowed.retain(|suite| !matches(suite));
                chosen.retain(|suite| !matches(suite));
            }
            [b'-', ..] => chosen.retain(|suite| !matches(suite)),
            [b'+', ..] => chosen.sort_by_key(matches),
            b"@STRENGTH" => chosen.sort_by_key(|(name, _)| name.contains("AES_128")),
            _ => {
                let is_new = |suite: &&Suite| matches(suite) && !chosen.contains(suite);
                chosen.extend(Vec::from_iter(allowed.iter().filter(is_new)));
            }
        }
    }
    chosen.into_iter().map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_cipher_list_selects_what_it_does_for_openssl() {
        for list in [
            "DEFAULT:!MEDIUM",
            "HIGH:!aNULL:!MD5:!RSA:!SHA256:!SHA384",
            "EECDH+AESGCM:EDH+AESGCM",
            "ECDHE-RSA-AES128-GCM-SHA256,ECDHE-RSA-AES256-SHA ECDHE-RSA-CHACHA20-POLY1305",
            "AES128:CHACHA20:AES256:@STRENGTH",
            "!ECDSA:ALL:+AES256:@SECLEVEL=2",
            "ALL:-AES:AES128+aRSA",
            "kRSA",
        ] {
            let mut openssl = Command::new("openssl");
            let output = openssl
                .args(["ciphers", "-stdname", list])
                .output()
                .unwrap();
            assert!(output.status.success());
            let listing = String::from_utf8(output.stdout).unwrap();
            let names = listing.lines().filter_map(|line| line.split(' ').next());
            let shared = names.filter(|name| TLS_12_SUITES.iter().any(|it| it.0 == *name));
            assert_eq!(select(list), Vec::from_iter(shared), "{list}");
        }
    }
}
