//! Go's `text/template` and its way of printing values, for PromptArena's tools.

use std::sync::Arc;

use serde_json::Value;

use crate::limits;

#[derive(Clone)]
pub struct GoTemplate(Arc<gotmpl::Template>);

impl GoTemplate {
    pub fn new(source: &str) -> Result<Self, String> {
        let template = gotmpl::Template::new("tool").max_range_iters(limits::TEMPLATE_STEPS).parse(source);
        template
            .map(|template| Self(Arc::new(template)))
            .map_err(|error| format!("the template does not compile: {error}"))
    }

    pub fn render(&self, arguments: &Value) -> Result<String, String> {
        let mut out = super::jinja::Bounded::default();
        self.0.execute(&mut out, &convert(arguments)).map_err(|error| error.to_string())?;
        Ok(out.into_text())
    }
}

impl std::fmt::Debug for GoTemplate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("GoTemplate")
    }
}

fn convert(value: &Value) -> gotmpl::Value {
    match value {
        Value::Null => gotmpl::Value::Nil,
        Value::Bool(flag) => gotmpl::Value::Bool(*flag),
        Value::Number(number) => gotmpl::Value::Float(number.as_f64().unwrap_or_default()),
        Value::String(text) => gotmpl::Value::String(text.as_str().into()),
        Value::Array(items) => gotmpl::Value::List(items.iter().map(convert).collect()),
        Value::Object(map) => {
            gotmpl::Value::Map(Arc::new(map.iter().map(|(key, value)| (key.as_str().into(), convert(value))).collect()))
        }
    }
}

/// As Go's `%v`, except that a large number is never written with an exponent.
pub fn print(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".to_owned(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(print).collect::<Vec<_>>().join(" ")),
        Value::Object(map) => {
            let mut entries: Vec<_> = map.iter().map(|(key, value)| format!("{key}:{}", print(value))).collect();
            entries.sort();
            format!("map[{}]", entries.join(" "))
        }
        other => other.to_string(),
    }
}
