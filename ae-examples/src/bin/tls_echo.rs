//! An echo server over TLS. One call wraps each stream; the handler knows nothing of it.
//!
//! ```sh
//! openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -out echo.crt -keyout echo.key
//! cargo run -p ae-examples --bin tls_echo echo.crt echo.key
//! openssl s_client -quiet -CAfile echo.crt -connect 127.0.0.1:7000
//! ```

use std::error::Error;

use ae::EventLoop;
use ae::net::tls::{ClientAuth, Identity, ServerSettings};
use ae::net::{self, CloseReason, ConnectionId, Connections, Handler, Input, Listener};

struct Echo(Connections<()>);

impl Handler for Echo {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.0
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        self.0.write(id, input);
        input.consume(input.len());
    }

    fn on_close(&mut self, _: &mut EventLoop<Self>, _: ConnectionId, _: (), why: CloseReason) {
        println!("a client left: {why}");
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let (chain, key) =
        (args.next().zip(args.next())).ok_or("usage: tls_echo CERTIFICATE KEY [PORT]")?;
    let settings = ServerSettings::new(&Identity::from_files(chain, key)?, ClientAuth::Off)?;
    let port = args.next().map_or(Ok(7000), |port| port.parse())?;
    let listener = Listener::tcp(([127, 0, 0, 1], port))?;
    println!("listening on {}", listener.local_addr()?);

    let mut el = EventLoop::new()?;
    listener.accept_on(&mut el, move |el, echo: &mut Echo, stream| {
        let encrypted = stream.and_then(|stream| stream.accept_tls(&settings));
        if let Err(error) = encrypted.and_then(|stream| echo.0.add(el, stream, ())) {
            eprintln!("could not accept: {error}");
        }
    })?;
    el.set_before_sleep(net::flush);
    Ok(el.run(&mut Echo(Connections::new()))?)
}
