//! A Prometheus endpoint that can be mounted on any loop. It knows nothing of the proxy.
//!
//! The loop's state has no field for it, so it keeps its table in an `Rc<RefCell<_>>`, and adds a
//! hook of its own to flush that.

use std::cell::RefCell;
use std::io;
use std::ops::DerefMut;
use std::rc::Rc;
use std::time::Duration;

use ae::net::{
    CloseReason, ConnectionId, Connections, Input, Listener, Listening, Protocol, Stream,
};
use ae::{EventLoop, HookId, Next, TimerId};

const MAX_SCRAPERS: usize = 16;
const MAX_REQUEST_BYTES: usize = 16 << 10;
const MAX_HEADERS: usize = 100;
/// For the whole of a scrape, from the accept to the last byte sent.
const TIMEOUT: Duration = Duration::from_secs(10);

/// A mounted endpoint. Dropping this handle leaves it serving.
pub struct Metrics<S> {
    scrapers: Scrapers<S>,
    listening: Listening,
    hook: HookId,
}

impl<S: 'static> Metrics<S> {
    /// Answers each `GET /metrics` on `listener` with what `report` makes of the loop's state.
    pub fn mount(
        el: &mut EventLoop<S>,
        listener: Listener,
        report: impl Fn(&S) -> String + 'static,
    ) -> io::Result<Self> {
        let scrapers = Scrapers {
            table: Rc::default(),
            report: Rc::new(report),
        };
        let (accepting, flushing) = (scrapers.clone(), scrapers.clone());
        let listening = listener.accept_on(el, move |el, state, stream| {
            // A scraper that is not served tries again, and its own monitoring shows the gap.
            let _ = stream.and_then(|stream| accepting.admit(el, state, stream));
        })?;
        let hook = el.add_before_sleep(move |el, state| flushing.flush(el, state));
        Ok(Self {
            scrapers,
            listening,
            hook,
        })
    }

    /// Drops the scrapes under way, and leaves nothing that keeps the loop alive.
    pub fn unmount(self, el: &mut EventLoop<S>, state: &mut S) {
        self.listening.close(el);
        el.remove_hook(self.hook);
        let table = &self.scrapers.table;
        let ids = table.borrow().ids();
        for id in ids {
            table.borrow_mut().abort(id);
        }
        // An abort takes effect in a flush, and the hook will make no more of those.
        self.scrapers.flush(el, state);
        table.borrow_mut().trim_lingering(el, 0);
    }
}

struct Scrapers<S> {
    table: Rc<RefCell<Connections<Scraper>>>,
    report: Rc<dyn Fn(&S) -> String>,
}

/// A derived `Clone` would ask the same of `S`.
impl<S> Clone for Scrapers<S> {
    fn clone(&self) -> Self {
        Self {
            table: self.table.clone(),
            report: self.report.clone(),
        }
    }
}

struct Scraper {
    timer: TimerId,
    /// How much of the request has been searched for its end.
    searched: usize,
}

impl<S: 'static> Scrapers<S> {
    fn admit(&self, el: &mut EventLoop<S>, state: &mut S, stream: Stream) -> io::Result<()> {
        let table = self.table.clone();
        let id = self.add_with(el, state, stream, |el, id| Scraper {
            timer: el.create_time_event(TIMEOUT, move |_, _, _| {
                table.borrow_mut().abort(id);
                Next::Stop
            }),
            searched: 0,
        })?;
        let mut table = self.table.borrow_mut();
        if table.len() > MAX_SCRAPERS {
            table.write(id, response("503 Service Unavailable", "").as_bytes());
            table.close(id);
        }
        Ok(())
    }

    fn answer(&self, state: &S, head: &[u8]) -> String {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        if !request.parse(head).is_ok_and(|it| it.is_complete()) {
            return response("400 Bad Request", "");
        }
        let path = request.path.and_then(|target| target.split('?').next());
        match (request.method, path) {
            (Some("GET"), Some("/metrics")) => response("200 OK", &(self.report)(state)),
            _ => response("404 Not Found", ""),
        }
    }
}

impl<S: 'static> Protocol<S> for Scrapers<S> {
    type Data = Scraper;

    fn connections(&self, _: &mut S) -> impl DerefMut<Target = Connections<Scraper>> {
        self.table.borrow_mut()
    }

    fn on_data(&self, _: &mut EventLoop<S>, state: &mut S, id: ConnectionId, input: &mut Input) {
        let mut table = self.table.borrow_mut();
        let Some(scraper) = table.data_mut(id) else {
            return;
        };
        let unsearched = scraper.searched..=input.len().min(MAX_REQUEST_BYTES);
        scraper.searched = input.len();
        let mut prefixes = unsearched.map(|end| &input[..end]);
        let answer = match prefixes.find(|it| it.ends_with(b"\n\r\n") || it.ends_with(b"\n\n")) {
            Some(head) => self.answer(state, head),
            None if input.len() < MAX_REQUEST_BYTES => return,
            None => response("431 Request Header Fields Too Large", ""),
        };
        table.write(id, answer.as_bytes());
        table.close(id);
    }

    fn on_close(
        &self,
        el: &mut EventLoop<S>,
        _: &mut S,
        _: ConnectionId,
        scraper: Scraper,
        _: CloseReason,
    ) {
        el.delete_time_event(scraper.timer);
    }
}

fn response(status: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    )
}
