//! The network as one run uses it.

use std::sync::Arc;

use runthrough_engine::drivers;
use runthrough_engine::spec::Endpoint;
use runthrough_engine::wire::{HttpRequest, HttpResponse, ModelReply, ModelRequest};
use serde_json::Value;

use super::Network;
use crate::environment::Environment;

#[derive(Clone)]
pub struct RunNetwork<'a> {
    pub shared: &'a Arc<Network>,
    pub environment: Arc<Environment>,
    pub is_forbidden: bool,
}

impl RunNetwork<'_> {
    pub fn allowed(&self) -> Result<&Network, String> {
        if self.is_forbidden { Err("--offline forbids the network".to_owned()) } else { Ok(self.shared) }
    }
}

impl drivers::Network for RunNetwork<'_> {
    fn why_unusable(&self, endpoint: &Endpoint) -> Option<String> {
        // A `.env` that cannot be read is no reason to skip, so the request is left to fail on it.
        let unset = self.environment.credentials(endpoint).err().filter(|_| self.environment.problem().is_none());
        unset.or_else(|| self.allowed().err())
    }

    fn complete(&self, endpoint: &Endpoint, request: &ModelRequest<'_>) -> Result<ModelReply, String> {
        self.allowed()?.complete(endpoint, request, &self.environment)
    }

    fn pass_on(&self, endpoint: &Endpoint, path: &str, body: &Value) -> Result<Value, String> {
        self.allowed()?.pass_on(endpoint, path, body, &self.environment)
    }

    fn http(&self, request: &HttpRequest) -> Result<HttpResponse, String> {
        self.allowed()?.http(request, &self.environment, None)
    }
}
