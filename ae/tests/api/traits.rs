//! The traits of each public type. A new private field can take `Send` or `Sync` away unnoticed.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::{UnixListener, UnixStream};

use ae::backend::{Events, ParseBackendError, Simulated, Timeout};
use ae::net::{
    Address, CloseReason, ConnectionId, Connections, Detached, Input, Listener, Listening, Stream,
};
use ae::{
    Backend, BackendKind, EventLoop, Flags, Interest, Next, Phase, Pool, Receiver, Sender, Signal,
    Signals, Span, Stats, TimerId, Waker,
};

macro_rules! implements {
    ($($type:ty),+ => $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            $(check::<$type>();)+
        };
    };
}

/// A state or a message that has no traits to lend.
struct Plain;

implements!(EventLoop<Plain>, Connections<Plain>, Box<dyn Backend> => Debug);
implements!(Receiver<Plain, Plain>, Pool<Plain>, Listening, Simulated => Debug + Clone);
implements!(CloseReason, Detached, Input, Listener, Stream => Debug + Send + Sync);
implements!(Sender<Plain>, Waker, Signals, Events => Debug + Send + Sync + Clone);
implements!(Stats, ParseBackendError, Address, Span => Debug + Send + Sync + Clone + Eq);
implements!(
    BackendKind, ConnectionId, Flags, Interest, Next, Phase, Signal, Timeout, TimerId
    => Debug + Send + Sync + Copy + Eq + Hash
);
implements!(Span => Copy);
implements!(ConnectionId, Signal, TimerId => Ord);
implements!(
    BackendKind, Connections<Plain>, Events, Flags, Input, Interest, Simulated, Stats => Default
);
implements!(Address, BackendKind, CloseReason, Signal => Display);
implements!(ParseBackendError => Error);
implements!(Address => Hash + From<SocketAddr> + From<(IpAddr, u16)> + From<([u8; 4], u16)>);
implements!(Input => Deref<Target = [u8]> + AsRef<[u8]> + From<Vec<u8>>);
implements!(Listener, Stream => AsFd + AsRawFd);
implements!(Listener => TryFrom<TcpListener, Error = io::Error>);
implements!(Listener => TryFrom<UnixListener, Error = io::Error>);
implements!(Stream => TryFrom<TcpStream, Error = io::Error>);
implements!(Stream => TryFrom<UnixStream, Error = io::Error>);

#[cfg(feature = "tls")]
const _: () = {
    use ae::net::tls::{Authorities, ClientAuth, ClientSettings, Identity, ServerSettings};

    implements!(
        Authorities, ClientAuth, ClientSettings, Identity, ServerSettings
        => Debug + Send + Sync + Clone
    );
    implements!(ClientAuth => Default);
};

const _: () = {
    use ae::net::{Connecting, Connector, PeerCredentials};
    use ae::sim::{Host, Simulation};
    use ae::{HookId, TaskId, Tasks};

    implements!(HookId, PeerCredentials, TaskId => Debug + Send + Sync + Copy + Eq + Hash);
    implements!(HookId, TaskId => Ord);
    implements!(Connecting<Plain>, Connector<Plain>, Host<Plain>, Tasks<Plain> => Debug + Clone);
    implements!(Connector<Plain> => Default);
    implements!(Simulation => Debug);
};

#[cfg(feature = "tls")]
implements!(ae::net::tls::Version => Debug + Send + Sync + Copy + Ord + Hash);
