//! Replies that come from futures. Send `500 hello`: a task sleeps for 500 ms and has another
//! thread put the text in capitals, and the task's callback replies `1 HELLO`.
//!
//! A client has one task at a time, which keeps its replies in order. Its further requests wait in
//! its input.

use std::error::Error;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use ae::net::{self, CloseReason, ConnectionId, Connections, Handler, Input, Listener};
use ae::{EventLoop, TaskId, Tasks};
use futures_channel::oneshot;

const MOST_CLIENTS: usize = 1000;
const LONGEST_LINE: usize = 4096;
const MOST_UNSENT: usize = 1 << 20;

/// Stands for any library that works on a thread of its own and answers through a future.
type Worker = SyncSender<(String, oneshot::Sender<String>)>;

async fn shout(worker: Worker, request: String) -> Result<String, &'static str> {
    let usage = "say MILLISECONDS TEXT, with at most 65535 ms";
    let (delay, text) = request.split_once(' ').ok_or(usage)?;
    let delay: u16 = delay.parse().or(Err(usage))?;
    ae::sleep(Duration::from_millis(delay.into())).await;
    let (sender, answer) = oneshot::channel();
    worker.try_send((text.into(), sender)).or(Err("too busy"))?;
    answer.await.or(Err("the worker has gone"))
}

struct Server {
    clients: Connections<Client>,
    tasks: Tasks<Self>,
    worker: Worker,
    served: u64,
}

#[derive(Default)]
struct Client {
    task: Option<TaskId>,
    has_sent_all: bool,
}

impl Server {
    /// A future cannot touch the state. Its callback can, with no lock and no `RefCell`.
    fn finish(&mut self, id: ConnectionId, outcome: Result<String, &str>) {
        self.served += 1;
        let text = outcome.unwrap_or_else(|error| format!("error: {error}"));
        let reply = format!("{} {text}\n", self.served);
        self.clients.write(id, reply.as_bytes());
        if let Some(client) = self.clients.data_mut(id) {
            client.task = None;
        }
        self.go_on(id);
    }

    /// Moves a client that has no task on to its next request, or to its end.
    fn go_on(&mut self, id: ConnectionId) {
        match self.clients.data(id) {
            Some(client) if client.task.is_some() => {}
            Some(client) if client.has_sent_all && self.clients.unconsumed(id) == 0 => {
                self.clients.close(id);
            }
            // This has `on_data` called again, if any input is waiting.
            _ => self.clients.resume_reading(id),
        }
    }
}

impl Handler for Server {
    type Data = Client;

    fn connections(&mut self) -> &mut Connections<Client> {
        &mut self.clients
    }

    fn on_data(&mut self, el: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        let Some(client) = self.clients.data_mut(id) else {
            return;
        };
        if client.task.is_none() {
            let Some(end) = input.iter().take(LONGEST_LINE).position(|&b| b == b'\n') else {
                if client.has_sent_all || input.len() >= LONGEST_LINE {
                    self.clients
                        .write(id, b"error: unfinished or overlong line\n");
                    self.clients.close(id);
                }
                return;
            };
            let request = String::from_utf8_lossy(&input[..end]).replace(char::is_control, "");
            input.consume(end + 1);
            let future = shout(self.worker.clone(), request);
            match self
                .tasks
                .spawn(el, future, move |_, server, it| server.finish(id, it))
            {
                Ok(task) => client.task = Some(task),
                Err(_) => self.clients.abort(id),
            }
        }
        // Only a read shows that a client has gone, so reading goes on until much is waiting.
        if input.len() >= LONGEST_LINE {
            self.clients.pause_reading(id);
        }
    }

    /// The default would close the connection, and lose the replies that are still to come.
    fn on_eof(&mut self, _: &mut EventLoop<Self>, id: ConnectionId) {
        if let Some(client) = self.clients.data_mut(id) {
            client.has_sent_all = true;
        }
        self.go_on(id);
    }

    /// An orderly close looks like a half-close, so only a reset or a failed write cuts a task short.
    fn on_close(&mut self, el: &mut EventLoop<Self>, _: ConnectionId, it: Client, _: CloseReason) {
        if let Some(task) = it.task {
            self.tasks.cancel(el, task);
            println!("cancelled a task, which leaves {}", self.tasks.pending());
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let port = std::env::args().nth(1).unwrap_or("7000".into());
    let listener = Listener::tcp(([127, 0, 0, 1], port.parse()?))?;
    println!("listening on {}", listener.local_addr()?);

    let (worker, jobs): (Worker, _) = mpsc::sync_channel(MOST_CLIENTS);
    std::thread::spawn(move || {
        for (text, answer) in jobs {
            // This fails if the task was cancelled meanwhile.
            let _ = answer.send(text.to_uppercase());
        }
    });

    let mut el = EventLoop::new()?;
    listener.accept_on(&mut el, |el, Server { clients, .. }, stream| match stream {
        Ok(stream) if clients.len() >= MOST_CLIENTS => stream.refuse(b"error: too many clients\n"),
        stream => match stream.and_then(|stream| clients.add(el, stream, Client::default())) {
            Ok(id) => clients.set_output_limit(id, MOST_UNSENT),
            Err(error) => eprintln!("could not accept: {error}"),
        },
    })?;
    el.set_before_sleep(net::flush);
    Ok(el.run(&mut Server {
        clients: Connections::new(),
        tasks: Tasks::new()?,
        worker,
        served: 0,
    })?)
}
