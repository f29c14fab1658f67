//! The errors that the proxy itself answers with.

#[derive(Clone, Copy)]
pub enum Status {
    BadRequest,
    RequestTimeout,
    HeadTooLarge,
    NotImplemented,
    BadGateway,
    GatewayTimeout,
}

pub struct Failure {
    status: Status,
    /// It never quotes a peer, so it is safe in a log and in an answer.
    pub cause: String,
}

impl Failure {
    pub fn new(status: Status, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        Self { status, cause }
    }

    pub fn malformed(cause: impl ToString) -> Self {
        Self::new(Status::BadRequest, cause)
    }

    pub fn is_upstreams(&self) -> bool {
        matches!(self.status, Status::BadGateway | Status::GatewayTimeout)
    }

    pub fn to_response(&self, is_for_head: bool) -> String {
        let status = match self.status {
            Status::BadRequest => "400 Bad Request",
            Status::RequestTimeout => "408 Request Timeout",
            Status::HeadTooLarge => "431 Request Header Fields Too Large",
            Status::NotImplemented => "501 Not Implemented",
            Status::BadGateway => "502 Bad Gateway",
            Status::GatewayTimeout => "504 Gateway Timeout",
        };
        // A client is told what it did wrong, but nothing of what is behind the proxy.
        let body = if self.is_upstreams() {
            format!("{status}\n")
        } else {
            format!("{status}: {}\n", self.cause)
        };
        format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n\
             Connection: close\r\n\r\n{}",
            body.len(),
            if is_for_head { "" } else { &body }
        )
    }
}

impl From<httparse::Error> for Failure {
    fn from(error: httparse::Error) -> Self {
        match error {
            httparse::Error::TooManyHeaders => Self::new(Status::HeadTooLarge, error),
            _ => Self::malformed(error),
        }
    }
}
