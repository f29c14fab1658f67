//! Reading the arguments of GEOSEARCH and of its older forms.

use std::slice::Iter;

use super::area::Shape;
use super::geohash;
use super::point::{Point, Unit};
use crate::commands::{Error, Outcome, parse};
use crate::resp::number::parse_float;
use crate::store::Key;
use crate::store::sorted_set::SortedSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// GEORADIUS.
    AroundPoint {
        may_store: bool,
    },
    /// GEORADIUSBYMEMBER.
    AroundMember {
        may_store: bool,
    },
    Search,
    SearchAndStore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    NearestFirst,
    FarthestFirst,
}

/// What the reply says of each place, besides its name.
#[derive(Clone, Copy, Default)]
pub struct Details {
    pub distance: bool,
    pub geohash: bool,
    pub coordinates: bool,
}

impl Details {
    pub fn count(self) -> usize {
        usize::from(self.distance) + usize::from(self.geohash) + usize::from(self.coordinates)
    }
}

pub struct Query<'a> {
    pub center: Point,
    pub shape: Shape,
    pub unit: Unit,
    pub details: Details,
    pub order: Option<Order>,
    pub count: Option<usize>,
    /// ANY: the first places that are found will do.
    pub takes_any: bool,
    pub destination: Option<Key<'a>>,
    pub stores_distances: bool,
}

type Words<'a> = Iter<'a, &'a [u8]>;

impl<'a> Query<'a> {
    /// `set` is the one to search, in which a member may be the center.
    pub fn parse(args: &'a [&'a [u8]], form: Form, set: SortedSet<'_>) -> Outcome<Self> {
        let mut query = Self {
            center: Point::default(),
            shape: Shape::Circle { radius: 0.0 },
            unit: Unit::METER,
            details: Details::default(),
            order: None,
            count: None,
            takes_any: false,
            destination: None,
            stores_distances: false,
        };
        let mut words = args[2..].iter();
        match form {
            Form::AroundPoint { .. } => {
                query.take_point(&mut words)?;
                query.take_circle(&mut words)?;
            }
            // Without a key, Redis does not look at the member, the radius or the unit.
            Form::AroundMember { .. } if set.is_empty() => _ = words.nth(2),
            Form::AroundMember { .. } => {
                query.take_member(&mut words, set)?;
                query.take_circle(&mut words)?;
            }
            Form::Search => {}
            Form::SearchAndStore => {
                query.destination = Some(Key::new(args[1]));
                words.next();
            }
        }
        query.take_options(args[0], words, form, set)?;
        Ok(query)
    }

    fn take_options(
        &mut self,
        command: &[u8],
        mut words: Words<'a>,
        form: Form,
        set: SortedSet<'_>,
    ) -> Outcome {
        let is_search = matches!(form, Form::Search | Form::SearchAndStore);
        let may_name_destination = matches!(
            form,
            Form::AroundPoint { may_store: true } | Form::AroundMember { may_store: true }
        );
        let [mut from_member, mut from_point, mut by_radius, mut by_box] = [false; 4];
        while let Some(word) = words.next() {
            match (&*parse::keyword(word), words.len()) {
                (b"WITHDIST", _) => self.details.distance = true,
                (b"WITHHASH", _) => self.details.geohash = true,
                (b"WITHCOORD", _) => self.details.coordinates = true,
                (b"ANY", _) => self.takes_any = true,
                (b"ASC", _) => self.order = Some(Order::NearestFirst),
                (b"DESC", _) => self.order = Some(Order::FarthestFirst),
                (b"COUNT", 1..) => match parse::integer(parse::value(&mut words)?)? {
                    ..1 => return Err(Error::new("ERR COUNT must be > 0")),
                    count => self.count = Some(count as usize),
                },
                (option @ (b"STORE" | b"STOREDIST"), 1..) if may_name_destination => {
                    self.destination = Some(Key::new(parse::value(&mut words)?));
                    self.stores_distances = option == b"STOREDIST";
                }
                (b"STOREDIST", _) if form == Form::SearchAndStore => self.stores_distances = true,
                (b"FROMMEMBER", 1..) if is_search && !from_point => {
                    from_member = true;
                    self.take_member(&mut words, set)?;
                }
                (b"FROMLONLAT", 2..) if is_search && !from_member => {
                    from_point = true;
                    self.take_point(&mut words)?;
                }
                (b"BYRADIUS", 2..) if is_search && !by_box => {
                    by_radius = true;
                    self.take_circle(&mut words)?;
                }
                (b"BYBOX", 3..) if is_search && !by_radius => {
                    by_box = true;
                    self.take_box(&mut words)?;
                }
                _ => return Err(Error::SYNTAX),
            }
        }

        let one_of = |options: &str| {
            let before = format!("ERR exactly one of {options} can be specified for ");
            Err(Error::quoting(&before, command, ""))
        };
        if self.destination.is_some() && self.details.count() > 0 {
            let what = if is_search {
                "GEOSEARCHSTORE"
            } else {
                "STORE option in GEORADIUS"
            };
            Err(format!(
                "ERR {what} is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
            )
            .into())
        } else if is_search && !from_member && !from_point {
            one_of("FROMMEMBER or FROMLONLAT")
        } else if is_search && !by_radius && !by_box {
            one_of("BYRADIUS and BYBOX")
        } else if self.takes_any && self.count.is_none() {
            Err(Error::new("ERR the ANY argument requires COUNT argument"))
        } else {
            Ok(())
        }
    }

    fn take_point(&mut self, words: &mut Words<'a>) -> Outcome {
        self.center = Point::parse(parse::value(words)?, parse::value(words)?)?;
        Ok(())
    }

    fn take_member(&mut self, words: &mut Words<'a>, set: SortedSet<'_>) -> Outcome {
        match set.score(parse::value(words)?) {
            Some(score) => self.center = geohash::point_of(score),
            None if set.is_empty() => {}
            None => return Err(Error::new("ERR could not decode requested zset member")),
        }
        Ok(())
    }

    fn take_circle(&mut self, words: &mut Words<'a>) -> Outcome {
        let radius = length(words, "ERR need numeric radius")?;
        if radius < 0.0 {
            return Err(Error::new("ERR radius cannot be negative"));
        }
        self.unit = Unit::parse(parse::value(words)?)?;
        self.shape = Shape::Circle {
            radius: radius * self.unit.meters,
        };
        Ok(())
    }

    fn take_box(&mut self, words: &mut Words<'a>) -> Outcome {
        let width = length(words, "ERR need numeric width")?;
        let height = length(words, "ERR need numeric height")?;
        if width < 0.0 || height < 0.0 {
            return Err(Error::new("ERR height or width cannot be negative"));
        }
        self.unit = Unit::parse(parse::value(words)?)?;
        let [width, height] = [width, height].map(|length| length * self.unit.meters);
        self.shape = Shape::Box { width, height };
        Ok(())
    }
}

fn length(words: &mut Words<'_>, error: &'static str) -> Outcome<f64> {
    parse_float(parse::value(words)?).ok_or(Error::new(error))
}
