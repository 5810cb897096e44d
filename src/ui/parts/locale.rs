//! A reader's language and time zone.

use std::ops::Deref;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::Words;
use crate::ui::text::{Language, fill};

pub struct Locale {
    words: &'static Words,
    zone: TimeZone,
}

impl Locale {
    /// UTC stands in for a zone that is not known.
    pub fn new(language: Language, zone: &str) -> Self {
        Self { words: Words::of(language), zone: TimeZone::get(zone).unwrap_or(TimeZone::UTC) }
    }

    pub(super) fn date(&self, ms: i64) -> String {
        self.day_of(ms).to_string()
    }

    pub(super) fn month(&self, ms: i64) -> String {
        let day = self.day_of(ms);
        fill(self.month_and_year, &[self.months[day.month() as usize - 1], &day.year().to_string()])
    }

    fn day_of(&self, ms: i64) -> Date {
        self.zone.to_datetime(Timestamp::from_millisecond(ms).unwrap_or_default()).date()
    }
}

impl Deref for Locale {
    type Target = Words;

    fn deref(&self) -> &Words {
        self.words
    }
}
