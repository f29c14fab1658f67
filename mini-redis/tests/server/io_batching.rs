//! Batched reads and writes change nothing that a client sees.

use crate::support::Server;

#[test]
fn clients_of_one_iteration_each_get_their_own_replies() {
    for setting in ["yes", "no"] {
        let server = Server::start(&["--io-batching", setting]);
        // More than one batch holds.
        let mut clients = Vec::from_iter((0..300).map(|_| server.client()));
        (clients.iter_mut()).for_each(|client| client.check("PING => +PONG"));
        server.while_stopped(|| {
            for (number, client) in clients.iter_mut().enumerate() {
                client.send(&format!("ECHO {number}"));
            }
        });
        for (number, client) in clients.iter_mut().enumerate() {
            assert_eq!(client.read().text(), number.to_string());
        }
        let is_refused = server.log().contains("Reads and writes are not batched: ");
        let is_batching = clients[0].info("io_batching") == "1";
        assert_eq!(is_batching, setting == "yes" && !is_refused);
    }
}
