//! The contenders. Each runs on one thread, sets `TCP_NODELAY`, and copes with short writes.

use std::io;
use std::net::TcpListener;
use std::num::NonZero;
use std::pin::pin;

use ae::EventLoop;
use ae::net::{self, ConnectionId, Connections, Handler, Input, Listener};
use clap::ValueEnum;

/// Holds the largest burst, so no peer needs a second read for one.
const BUFFER_SIZE: usize = 4096;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Server {
    Ae,
    AeBatched,
    Tokio,
    Compio,
    Monoio,
}

impl Server {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ae => "`ae::net`",
            Self::AeBatched => "`ae::net`, batched",
            Self::Tokio => "tokio",
            Self::Compio => "compio",
            Self::Monoio => "monoio",
        }
    }

    pub fn run(self, listener: TcpListener) -> io::Result<()> {
        match self {
            Self::Ae => on_ae(listener, false),
            Self::AeBatched => on_ae(listener, true),
            Self::Tokio => on_tokio(listener),
            Self::Compio => on_compio(listener),
            Self::Monoio => on_monoio(listener),
        }
    }
}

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
}

fn on_ae(listener: TcpListener, is_batched: bool) -> io::Result<()> {
    let (mut el, mut echo) = (EventLoop::new()?, Echo(Connections::new()));
    Listener::try_from(listener)?.accept_on(&mut el, |el, echo: &mut Echo, stream| {
        let added = stream.and_then(|stream| {
            stream.set_nodelay(true)?;
            echo.0.add(el, stream, ())
        });
        added.expect("cannot accept a client");
    })?;
    if is_batched {
        echo.0.set_batching(true)?;
        el.set_after_sleep(|el, echo| echo.0.read_ahead(el, |_, _, _| {}));
    }
    el.set_before_sleep(net::flush);
    el.run(&mut echo)
}

fn on_tokio(listener: TcpListener) -> io::Result<()> {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    async fn echo(mut stream: tokio::net::TcpStream) -> io::Result<()> {
        let mut buffer = vec![0; BUFFER_SIZE];
        loop {
            match stream.read(&mut buffer).await? {
                0 => return Ok(()),
                length => stream.write_all(&buffer[..length]).await?,
            }
        }
    }

    listener.set_nonblocking(true)?;
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_io().build()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let (stream, _) = listener.accept().await?;
            stream.set_nodelay(true)?;
            tokio::spawn(echo(stream));
        }
    })
}

fn on_compio(listener: TcpListener) -> io::Result<()> {
    use compio::io::{AsyncReadMulti, AsyncWriteExt};
    use futures_util::StreamExt;

    /// More than there are clients, each of which has one burst in flight.
    const BUFFERS: NonZero<u16> = NonZero::new(2048).unwrap();

    async fn echo(stream: compio::net::TcpStream) -> io::Result<()> {
        let (mut reader, mut writer) = (&stream, &stream);
        let mut buffers = pin!(reader.read_multi(0));
        while let Some(buffer) = buffers.next().await {
            writer.write_all(buffer?).await.0?;
        }
        Ok(())
    }

    let mut ring = compio::driver::ProactorBuilder::new();
    ring.single_issuer(true).defer_taskrun(true);
    ring.buffer_pool_size(BUFFERS)
        .buffer_pool_buffer_len(BUFFER_SIZE);
    let mut builder = compio::runtime::Runtime::builder();
    // By default it enters the kernel after every 61 tasks, which makes its batches small.
    builder.with_proactor(ring).event_interval(1024);
    builder.build()?.block_on(async {
        let listener = compio::net::TcpListener::from_std(listener)?;
        loop {
            let (stream, _) = listener.accept().await?;
            stream.set_nodelay(true)?;
            compio::runtime::spawn(echo(stream)).detach();
        }
    })
}

fn on_monoio(listener: TcpListener) -> io::Result<()> {
    use monoio::io::{AsyncReadRent, AsyncWriteRentExt};

    async fn echo(mut stream: monoio::net::TcpStream) -> io::Result<()> {
        let mut buffer = Vec::with_capacity(BUFFER_SIZE);
        loop {
            let (length, filled) = stream.read(buffer).await;
            if length? == 0 {
                return Ok(());
            }
            let (written, sent) = stream.write_all(filled).await;
            written?;
            buffer = sent;
        }
    }

    let mut ring = io_uring::IoUring::builder();
    ring.setup_single_issuer().setup_defer_taskrun();
    let builder = monoio::RuntimeBuilder::<monoio::IoUringDriver>::new();
    builder.uring_builder(ring).build()?.block_on(async {
        let listener = monoio::net::TcpListener::from_std(listener)?;
        loop {
            let (stream, _) = listener.accept().await?;
            stream.set_nodelay(true)?;
            monoio::spawn(echo(stream));
        }
    })
}
