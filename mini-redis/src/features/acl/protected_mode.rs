//! Keeping other machines out of a server that has no password.

use ae::net::Address;

use crate::server::Server;

const PROTECTED: &[u8] = b"-DENIED Redis is running in protected mode because protected mode is \
    enabled and no password is set for the default user. In this mode connections are only \
    accepted from the loopback interface. To accept others, set a password, or start the server \
    with '--protected-mode no' on a network that you trust.\r\n";

pub fn check_protected_mode(server: &Server, peer: &Address) -> Result<(), &'static [u8]> {
    let is_remote = matches!(peer, Address::Tcp(peer) if !peer.ip().is_loopback());
    if is_remote && server.config.protected_mode && server.acl.default_user().is_nopass {
        return Err(PROTECTED);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::features::acl::set_user;

    #[test]
    fn protected_mode_refuses_other_machines_until_there_is_a_password() {
        let mut server = Server::new(Config::default()).unwrap();
        let tcp = |address: &str| Address::Tcp(address.parse().unwrap());
        for local in [tcp("127.0.0.2:1"), tcp("[::1]:1"), Address::Unix("".into())] {
            assert_eq!(check_protected_mode(&server, &local), Ok(()));
        }
        let remote = tcp("192.0.2.1:1");
        assert_eq!(check_protected_mode(&server, &remote), Err(PROTECTED));
        set_user(&mut server, b"default", &[b">secret"]).unwrap();
        assert_eq!(check_protected_mode(&server, &remote), Ok(()));
        set_user(&mut server, b"default", &[b"nopass"]).unwrap();
        assert_eq!(check_protected_mode(&server, &remote), Err(PROTECTED));
        server.config.protected_mode = false;
        assert_eq!(check_protected_mode(&server, &remote), Ok(()));
    }
}
