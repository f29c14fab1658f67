//! The examples are the programs in `src/bin`. This library only has the code in the manual
//! compiled and run as tests.

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/connections.md")]
struct Connections;

#[cfg(doctest)]
#[doc = include_str!("../../ae/README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct FrontPage;

#[cfg(doctest)]
#[doc = include_str!("../../docs/iteration.md")]
struct Iteration;

#[cfg(doctest)]
#[doc = include_str!("../../docs/backends.md")]
struct Backends;

#[cfg(doctest)]
#[doc = include_str!("../../docs/threads.md")]
struct Threads;

#[cfg(doctest)]
#[doc = include_str!("../../docs/tls.md")]
struct Tls;
