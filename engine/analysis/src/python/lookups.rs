//! Which tools say of themselves that they only read.

use runthrough_search::words;

use super::link::Offered;

/// In the singular, as [`words`] gives them.
const READING: [&str; 14] = [
    "get", "list", "lookup", "look", "find", "search", "fetch", "read", "show", "view", "describe", "query",
    "retrieve", "check",
];
/// A name that has one of these says that the tool does more, as `get_or_create` and `check_in` do.
const DOING_MORE: [&str; 6] = ["and", "or", "in", "out", "next", "new"];
const ENDINGS: [&str; 4] = ["statu", "lookup", "detail", "info"];

pub fn only_reads(tool: &Offered) -> bool {
    let (name, description) = (words(&tool.name), words(&tool.description));
    let name: Vec<&str> = name.split(' ').filter(|word| *word != "tool").collect();
    let starts_so = |first: Option<&str>| first.is_some_and(|word| READING.contains(&word));
    // `flight_status` may as well set it, so its description must agree.
    let ends_so = name.last().is_some_and(|word| ENDINGS.contains(word)) && starts_so(description.split(' ').next());
    let is_named_so =
        (starts_so(name.first().copied()) || ends_so) && !name.iter().any(|word| DOING_MORE.contains(word));
    !tool.is_handoff && (tool.is_marked_read_only || is_named_so)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    fn only_reads(name: &str, description: &str) -> bool {
        let tool = json!({
            "name": name, "description": description, "parameters": null, "place": null, "literals": [], "via": [],
            "is_handoff": false, "is_marked_read_only": false, "is_unchecked": false,
        });
        super::only_reads(&serde_json::from_value(tool).unwrap())
    }

    #[test]
    fn a_lookup_is_known_by_its_name() {
        assert!(only_reads("get_order", "") && only_reads("listOrders", ""));
        assert!(only_reads("flight_status_tool", "Lookup status for a flight."));
        assert!(!only_reads("set_status", "Change the status.") && !only_reads("refund", "Get money back."));
        assert!(!only_reads("check_in", "") && !only_reads("get_or_create_cart", ""));
    }
}
