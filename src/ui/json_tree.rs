//! JSON as safe HTML: a list of like objects is a table, and the rest is a tree.

use serde_json::Value;

use crate::markdown::escape;

/// More would make the page slow. Copy and Download give all of it.
const MAX_VALUES: usize = 3000;
const MAX_COLUMNS: usize = 12;

pub fn render(value: &Value) -> String {
    let mut tree = Tree { html: String::new(), room: MAX_VALUES };
    tree.value(value);
    tree.html + if tree.room == 0 { "…" } else { "" }
}

struct Tree {
    html: String,
    room: usize,
}

impl Tree {
    fn value(&mut self, value: &Value) {
        self.room = self.room.saturating_sub(1);
        match value {
            Value::String(text) => self.tag("span", text),
            Value::Object(fields) if is_branch(value) => {
                self.list("ul", &mut fields.iter().map(|(key, field)| (Some(key), field)))
            }
            Value::Array(items) if is_branch(value) => match columns(items) {
                Some(columns) => self.table(&columns, items),
                None => self.list("ol", &mut items.iter().map(|item| (None, item))),
            },
            other => self.tag("code", &other.to_string()),
        }
    }

    fn list(&mut self, tag: &str, entries: &mut dyn Iterator<Item = (Option<&String>, &Value)>) {
        self.html.extend(["<", tag, ">"]);
        while let Some((key, value)) = entries.next().filter(|_| self.room > 0) {
            let folds = key.is_some() && is_branch(value);
            self.html += if folds { "<li><details open><summary>" } else { "<li>" };
            key.inspect(|key| self.tag("b", key));
            self.html += if folds { "</summary>" } else { " " };
            self.value(value);
            self.html += if folds { "</details></li>" } else { "</li>" };
        }
        self.html.extend(["</", tag, ">"]);
    }

    fn table(&mut self, columns: &[&String], rows: &[Value]) {
        self.html += "<table><tr>";
        columns.iter().for_each(|column| self.tag("th", column));
        let mut rows = rows.iter();
        while let Some(row) = rows.next().filter(|_| self.room > 0) {
            self.html += "</tr><tr>";
            for column in columns {
                self.html += "<td>";
                row.get(column).inspect(|cell| self.value(cell));
                self.html += "</td>";
            }
        }
        self.html += "</tr></table>";
    }

    fn tag(&mut self, tag: &str, text: &str) {
        self.html.extend(["<", tag, ">", &escape(text), "</", tag, ">"]);
    }
}

pub fn is_branch(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| !fields.is_empty())
        || value.as_array().is_some_and(|items| !items.is_empty())
}

fn columns(rows: &[Value]) -> Option<Vec<&String>> {
    let mut columns = Vec::new();
    for row in rows {
        for key in row.as_object().filter(|fields| !fields.is_empty())?.keys() {
            if !columns.contains(&key) {
                columns.push(key);
            }
            if columns.len() > MAX_COLUMNS {
                return None;
            }
        }
    }
    Some(columns)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rows_share_their_columns_and_text_stays_text() {
        let expected = "<table><tr><th>z</th><th>&lt;a&gt;</th></tr><tr><td><code>1</code></td><td></td></tr>\
            <tr><td></td><td><span>&lt;b&gt;</span></td></tr></table>";
        assert_eq!(render(&json!([{ "z": 1 }, { "<a>": "<b>" }])), expected);
    }

    #[test]
    fn a_huge_value_is_cut_and_says_so() {
        for item in [json!(1), json!({ "a": 1 }), json!({}), json!([[]])] {
            let html = render(&vec![item; 100_000].into());
            assert!(html.len() < 100 * MAX_VALUES && html.ends_with('…'));
        }
    }
}
