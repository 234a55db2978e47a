//! Numbers as spreadsheets write them: `1.234,5`, `1 048 576`, `12.5 ms`.

use crate::measure::log::DecimalMark;
use crate::measure::log::draft::Figure;

/// Splits a cell into its number, as written, and its unit.
pub(super) fn split(cell: &str) -> Option<(&str, &str)> {
    let cell = cell.trim_start_matches(['+', '~']);
    let bytes = cell.as_bytes();
    let digit_at = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    let is_numeric = |&(at, c): &(usize, char)| match c {
        '0'..='9' | '.' | ',' | '\'' | '’' | '_' => true,
        ' ' => digit_at(at + 1),
        'e' | 'E' => at > 0 && (digit_at(at + 1) || digit_at(at + 2)),
        '+' | '-' => at > 0 && matches!(bytes[at - 1], b'e' | b'E'),
        _ => false,
    };
    let end = cell.char_indices().find(|it| !is_numeric(it)).map_or(cell.len(), |(at, _)| at);
    let (number, unit) = cell.split_at(end);
    number.contains(|c: char| c.is_ascii_digit()).then_some((number, unit.trim()))
}

/// Reads `number`, if its marks of thousands stand where they should.
pub(super) fn parse(number: &str, mark: DecimalMark) -> Option<Figure> {
    let (decimal, thousands) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let (whole, fraction) = number.split_once(decimal).unwrap_or((number, ""));
    let groups: Vec<&str> = whole.split([thousands, ' ', '\'', '’', '_']).collect();
    if let [first, middle @ .., last] = &groups[..] {
        // Indian English groups the higher digits in twos.
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && middle.iter().all(|group| (2..=3).contains(&group.len()))
            && last.len() == 3
            && last.bytes().all(|byte| byte.is_ascii_digit());
        if !is_grouped {
            return None;
        }
    }
    let point = if fraction.is_empty() { "" } else { "." };
    Figure::parse(&format!("{}{point}{fraction}", groups.concat()))
}

/// What one number says about the decimal mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Nothing,
    Shows(DecimalMark),
    /// It is a different number under each, as `1,234` is.
    Ambiguous,
}

/// `is_whole` is true of a count of bytes, which can have no decimals.
pub(super) fn sign(number: &str, is_whole: bool) -> Sign {
    let read = |mark| parse(number, mark).map(|figure| figure.value);
    match (read(DecimalMark::Point), read(DecimalMark::Comma)) {
        (Some(point), Some(comma)) if point != comma => match (is_whole, point > comma) {
            (true, true) if comma.fract() != 0.0 => Sign::Shows(DecimalMark::Point),
            (true, false) if point.fract() != 0.0 => Sign::Shows(DecimalMark::Comma),
            _ => Sign::Ambiguous,
        },
        (Some(_), None) => Sign::Shows(DecimalMark::Point),
        (None, Some(_)) => Sign::Shows(DecimalMark::Comma),
        _ => Sign::Nothing,
    }
}
