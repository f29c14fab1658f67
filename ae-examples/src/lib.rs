//! The examples are the programs in `src/bin`. This library only has the code in the manual
//! compiled and run as tests.

#[cfg(doctest)]
#[doc = include_str!("../../docs/ae/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/ae/connections.md")]
struct Connections;

#[cfg(doctest)]
#[doc = include_str!("../../ae/README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct FrontPage;

#[cfg(doctest)]
#[doc = include_str!("../../docs/ae/iteration.md")]
struct Iteration;

#[cfg(doctest)]
#[doc = include_str!("../../docs/ae/backends.md")]
struct Backends;

#[cfg(doctest)]
#[doc = include_str!("../../docs/ae/threads.md")]
struct Threads;

#[cfg(doctest)]
#[doc = include_str!("../../docs/ae/tls.md")]
struct Tls;
