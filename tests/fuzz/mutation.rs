//! Ways to spoil good input, and to cut it into pieces.

use fastrand::Rng;
use serde_json::{Value, json};

/// One document on each line. What is not JSON is passed over.
pub fn documents(lines: &str) -> Vec<Value> {
    lines.lines().filter_map(|line| serde_json::from_str(line.trim_prefix("data:")).ok()).collect()
}

/// Changes one value in the document. New ones are odd, or are parts of `donor`.
pub fn mutate_json(document: &mut Value, donor: &Value, rng: &mut Rng) {
    let place = rng.choice(pointers(document, "")).unwrap();
    let field = place.rsplit('/').next();
    let mut sources = pointers(donor, "");
    // A value from a field of the same name is the likeliest to mean something.
    if rng.bool() && sources.iter().any(|source| source.rsplit('/').next() == field) {
        sources.retain(|source| source.rsplit('/').next() == field);
    }
    let graft = donor.pointer(&rng.choice(sources).unwrap()).unwrap().clone();
    match (rng.u8(..6), document.pointer_mut(&place).unwrap()) {
        (0 | 1, Value::Array(items)) if !items.is_empty() => {
            let item = if rng.bool() { graft } else { rng.choice(&*items).unwrap().clone() };
            items.insert(rng.usize(..=items.len()), item);
        }
        (2, Value::Array(items)) => rng.shuffle(items),
        (0..3, Value::Object(fields)) => fields.retain(|_, _| rng.u8(..4) > 0),
        (0 | 1, Value::String(text)) => {
            let mut bytes = text.clone().into_bytes();
            mutate_bytes(&mut bytes, &[graft.as_str().unwrap_or("\0"), " ", "\n", "한"], rng);
            *text = String::from_utf8_lossy(&bytes).into();
        }
        (3, value) => *value = odd_value(rng),
        (_, value) => *value = graft,
    }
}

fn pointers(value: &Value, to_it: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (key.replace('~', "~0").replace('/', "~1"), item)).collect(),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(key, child)| pointers(child, &format!("{to_it}/{key}")));
    below.chain([to_it.into()]).collect()
}

fn odd_value(rng: &mut Rng) -> Value {
    // Around the depths at which we, and serde_json, give up.
    let depth = rng.choice([55, 90, 115]).unwrap() + rng.u8(..14);
    let deep = (0..depth).fold(Value::Null, |inner, _| Value::Array(vec![inner]));
    let odd = json!([null, true, false, 0, 1, -1, i64::MIN, i64::MAX, u64::MAX, 0.5, 1e308, "", " ", "\0", [], {}]);
    if rng.u8(..10) == 0 { deep } else { rng.choice(odd.as_array().unwrap()).unwrap().clone() }
}

/// `words` mean something in the format.
pub fn mutate_bytes(bytes: &mut Vec<u8>, words: &[&str], rng: &mut Rng) {
    let start = rng.usize(..=bytes.len());
    let end = bytes.len().min(start + rng.usize(..20));
    let (range, new) = match rng.u8(..10) {
        0 => (start..bytes.len(), Vec::new()),
        1 => (start..end, Vec::new()),
        2 => (start..bytes.len().min(start + 1), vec![rng.u8(..)]),
        3 => (start..end, bytes[start..end].repeat(rng.usize(2..40))),
        _ => (start..start, rng.choice(words).unwrap().as_bytes().into()),
    };
    bytes.splice(range, new);
}

/// Up to `most` pieces, of which some may be empty.
pub fn cut<'a, T>(mut whole: &'a [T], most: usize, rng: &mut Rng) -> Vec<&'a [T]> {
    let mut ends: Vec<_> = (1..rng.usize(2..=most)).map(|_| rng.usize(..=whole.len())).collect();
    ends.sort_unstable();
    let mut pieces: Vec<_> = ends.iter().rev().map(|&end| whole.split_off(end..).unwrap()).collect();
    pieces.push(whole);
    pieces.reverse();
    pieces
}

pub fn cut_text(text: &str, most: usize, rng: &mut Rng) -> Vec<String> {
    cut(&text.chars().collect::<Vec<_>>(), most, rng).into_iter().map(String::from_iter).collect()
}
