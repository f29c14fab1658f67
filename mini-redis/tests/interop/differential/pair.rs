//! mini-redis and Redis side by side.

use std::time::{Duration, Instant};

use super::allowances::{self, Case};
use super::counters::{self, COUNTING_SECTIONS, counters};
use super::escort::{Request, escort};
use super::shrink::Difference;
use super::{name_of, scripted};
use crate::programs::redis;
use crate::support::workload::{Step, display};
use crate::support::{Client, Dataset, Server, Value, encode};

const STEPS_PER_PIPELINE: usize = 100;
const PIPELINES_PER_DATA_CHECK: usize = 5;

/// Published after each step, to tell its notifications from those of the next.
const END_OF_STEP: &str = "end-of-step";

/// Ours, then Redis.
pub struct Pair([Side; 2]);

struct Side {
    client: Client,
    subscriber: Client,
    inspector: Client,
    _server: Server,
}

/// What a server made of one step.
struct Response {
    replies: Vec<Value>,
    notifications: Vec<String>,
}

impl Pair {
    pub fn start(flags: &[&str]) -> Self {
        // Redis notices a timeout at its next cron tick.
        let more = ["--notify-keyspace-events", "EAnmoc", "--hz", "500"];
        let flags = [flags, &more].concat();
        Self([Server::start(&flags), redis(&flags)].map(Side::new))
    }

    /// Empties both servers, and runs the steps until the first difference.
    pub fn run(&mut self, protocol: u64, steps: &[Step]) -> Result<(), Difference> {
        for side in &mut self.0 {
            side.client
                .check("RESET => +RESET \n FLUSHALL => +OK \n FUNCTION FLUSH => +OK");
            side.client.check("CONFIG RESETSTAT => +OK");
            side.client.call(&format!("HELLO {protocol}")).items();
        }
        let (mut done, mut skew) = (0, Duration::ZERO);
        for (index, pipeline) in steps.chunks(STEPS_PER_PIPELINE).enumerate() {
            let escorted = |step: &Step| step.iter().flat_map(escort).collect();
            let requests: Vec<Vec<Request>> = pipeline.iter().map(escorted).collect();
            let started = Instant::now();
            let [ours, theirs] = self.exchange(protocol, &requests);
            skew = skew.max(started.elapsed());
            for ((requests, ours), theirs) in requests.iter().zip(ours).zip(theirs) {
                compare(done, &steps[done], requests, [ours, theirs], skew)?;
                done += 1;
            }
            if (index + 1).is_multiple_of(PIPELINES_PER_DATA_CHECK) || done == steps.len() {
                self.compare_data(done - 1, &steps[done - 1])?;
                self.compare_counters(done - 1, &steps[done - 1])?;
            }
        }
        Ok(())
    }

    fn exchange(&mut self, protocol: u64, steps: &[Vec<Request>]) -> [Vec<Response>; 2] {
        let mut bytes = Vec::new();
        for requests in steps {
            for request in requests {
                bytes.append(&mut encode(scripted::now_and_then(
                    &request.words,
                    protocol,
                )));
            }
            bytes.append(&mut encode(["PUBLISH", END_OF_STEP, ""]));
        }
        (self.0.iter_mut()).for_each(|side| side.client.send_raw(&bytes));
        (self.0.each_mut()).map(|side| steps.iter().map(|step| side.read(step.len())).collect())
    }

    fn compare_data(&mut self, index: usize, step: &Step) -> Result<(), Difference> {
        let [ours, theirs] = (self.0.each_mut()).map(|side| Dataset::read(&mut side.inspector));
        ours.difference(&theirs).map_or(Ok(()), |difference| {
            Err(Difference {
                step: index,
                subject: subject_of(step),
                report: format!("Here and in Redis, {difference}"),
            })
        })
    }

    fn compare_counters(&mut self, index: usize, step: &Step) -> Result<(), Difference> {
        let request = format!("INFO {COUNTING_SECTIONS}");
        let read = |side: &mut Side| counters(side.inspector.call(&request).text());
        let [ours, theirs] = self.0.each_mut().map(read);
        counters::difference(&ours, &theirs).map_or(Ok(()), |(_, report)| {
            Err(Difference {
                step: index,
                subject: subject_of(step),
                report,
            })
        })
    }
}

impl Side {
    fn new(server: Server) -> Self {
        let mut subscriber = server.client();
        subscriber.call("PSUBSCRIBE *").items();
        Self {
            client: server.client(),
            subscriber,
            inspector: server.client(),
            _server: server,
        }
    }

    fn read(&mut self, request_count: usize) -> Response {
        let mut replies: Vec<_> = (0..request_count).map(|_| self.client.read()).collect();
        assert_eq!(self.client.read(), Value::Integer(1), "PUBLISH");
        unpack_exec(&mut replies);
        let messages = std::iter::repeat_with(|| self.subscriber.read());
        let notifications = messages.map_while(|message| {
            let (channel, key) = (message.items()[2].text(), &message.items()[3]);
            (channel != END_OF_STEP).then(|| format!("{channel} {key}"))
        });
        Response {
            replies,
            notifications: notifications.collect(),
        }
    }
}

/// Puts each of EXEC's results in the place of its command's QUEUED.
fn unpack_exec(replies: &mut [Value]) {
    if let [earlier @ .., Value::Aggregate(b'*', results)] = replies {
        let is_queued =
            |reply: &&mut Value| matches!(reply, Value::Line(_, text) if text == b"QUEUED");
        let queued: Vec<_> = earlier.iter_mut().filter(is_queued).collect();
        if queued.len() == results.len() {
            (queued.into_iter().zip(results.drain(..))).for_each(|(place, result)| *place = result);
        }
    }
}

fn compare(
    index: usize,
    step: &Step,
    requests: &[Request],
    [ours, theirs]: [Response; 2],
    skew: Duration,
) -> Result<(), Difference> {
    let differs = |subject, what: String, ours: String, theirs: String| {
        Err(Difference {
            step: index,
            subject,
            report: format!("{what:.300}\n   here: {ours:.1500}\n  Redis: {theirs:.1500}"),
        })
    };
    for (position, request) in requests.iter().enumerate() {
        let case = Case {
            words: &request.words,
            ours: &ours.replies[position],
            theirs: &theirs.replies[position],
            earlier: &ours.replies[..position],
            skew: skew.as_millis() as i64 + 2,
        };
        if case.ours != case.theirs
            && !scripted::allows(&case)
            && !allowances::allows(&request.judged_as, &case)
        {
            let via = if scripted::is_chosen(&request.words) {
                "a script's "
            } else {
                ""
            };
            let what = format!("The reply to {via}{}", display(&request.words));
            let (ours, theirs) = (case.ours.to_string(), case.theirs.to_string());
            return differs(name_of(&request.words), what, ours, theirs);
        }
    }
    let [ours, theirs] = [ours, theirs].map(|side| allowances::notifications(side.notifications));
    if ours != theirs {
        let what = "The notifications of the last step".into();
        return differs(subject_of(step), what, ours.join(", "), theirs.join(", "));
    }
    Ok(())
}

/// The command, or the last one in a transaction.
fn subject_of(step: &Step) -> String {
    name_of(&step[step.len().saturating_sub(2)])
}
