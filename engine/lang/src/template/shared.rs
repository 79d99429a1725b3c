//! The store and the data as a template sees them. Only the parts that it reads are converted.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectExt, ObjectRepr, Serde};
use runthrough_results::{Json, List, Map};

use crate::unread::{Section, Unread};

/// As [`to_template`], striking off each top-level key that is read.
pub fn watched(value: &Json, section: Section, unread: &Unread) -> Value {
    match value {
        Json::Map(map) => Value::from_object(MapObject(map.clone(), Some((section, unread.clone())))),
        other => to_template(other),
    }
}

fn to_template(value: &Json) -> Value {
    match value {
        Json::List(list) => Value::from_object(ListObject(list.clone())),
        Json::Map(map) => Value::from_object(MapObject(map.clone(), None)),
        scalar => Serde(scalar).into(),
    }
}

#[derive(Debug)]
struct ListObject(List);

impl Object for ListObject {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get(key.as_usize()?).map(to_template)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.len())
    }
}

#[derive(Debug)]
struct MapObject(Map, Option<(Section, Unread)>);

impl Object for MapObject {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let key = key.as_str()?;
        self.1.iter().for_each(|(section, unread)| unread.read(*section, key));
        self.0.get(key).map(to_template)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.1.iter().for_each(|(section, unread)| unread.read_all(*section));
        self.mapped_rev_enumerator(|map| Box::new(map.0.keys().map(Value::from)))
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.0.len())
    }
}
