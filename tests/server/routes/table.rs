// Every route. `tests/server/routes.rs` walks them, and `src/http/openapi.rs` describes them, each with its own
// `routes!`.

use Access::*;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Access {
    /// It has a secret of its own, or nothing to hide.
    Open,
    /// Another member gets this status, and nothing of the victim's.
    Member(u16),
    Admin,
    Owner,
}

// A row has a route, who may use it, and any queries or bodies that aim it at the victim, where capitals stand for the
// victim's ids. The comment above it and what follows `=>` go into `docs/openapi.json`. With no response there, it
// answers 204. A route without a comment is a page, or the page's own.
routes! {
    /// Says that the server is alive, to any Host.
    "GET /healthz", Open => serves("text/plain");
    /// Says that it is ready for traffic, to any Host.
    "GET /readyz", Open => serves("text/plain");
    "GET /sign-in", Open;
    "GET /join", Open;
    "GET /reset-password", Open;
    "GET /oidc/start", Open;
    "GET /oidc/callback", Open;
    "GET /s/{token}", Open;
    "GET /s/{token}/{file}", Open;
    /// Sets a cookie for `name` and `password`, or for the owner's `token`.
    "POST /api/sign-in", Open, r#"{"token":"SIGN_IN"}"# => takes::<Proof>();
    /// Makes an account from an invitation's `token`, with `name` and `password`, and sets a cookie.
    "POST /api/join", Open, r#"{"token":"SIGN_IN"}"# => takes::<Proof>();
    /// Sets a new `password` for a reset link's `token`, and a cookie.
    "POST /api/reset-password", Open, r#"{"token":"SIGN_IN"}"# => takes::<Proof>();
    /// Refuses an invitation's `token` that can no longer be used.
    "POST /api/join/check", Open, r#"{"token":"SIGN_IN"}"# => takes::<Proof>();
    /// Refuses a reset link's `token` that can no longer be used.
    "POST /api/reset-password/check", Open, r#"{"token":"SIGN_IN"}"# => takes::<Proof>();
    /// Streams the doctor's test: ten `tick` events, a silence, and `end`.
    "GET /api/doctor/stream", Open => streams_ticks();
    "GET /", Member(200);
    "GET /c/{id}", Member(404);
    "GET /account", Member(200);
    "GET /usage", Member(200), "?by=user";
    /// Ends the cookie's sign-in.
    "POST /api/sign-out", Member(204);
    /// Gives the caller's account.
    "GET /api/account", Member(200) => gives::<Standing>();
    /// Sets the caller's password, and ends their other sign-ins.
    "PUT /api/account/password", Member(401), r#"{"current":"wrong","password":"a long new one"}"#
        => takes::<PasswordChange>();
    /// Makes an API token.
    "POST /api/account/tokens", Member(200) => takes::<NewToken>().gives::<Issued>();
    /// Revokes a token.
    "DELETE /api/account/tokens/{id}", Member(204);
    /// Ends a sign-in.
    "DELETE /api/account/sign-ins/{id}", Member(204);
    /// Gives the caller's usage, or everyone's to an admin.
    "GET /api/usage", Member(200) => query::<UsageQuery>().gives::<Vec<UsageRow>>();
    /// Gives usage as a file, with `mean_ttft_ms` for the times.
    "GET /api/usage.csv", Member(200) => query::<UsageQuery>().serves("text/csv");
    /// Lists what the caller may use. A list of models that takes over 1.5 s is `loading`.
    "GET /api/catalog", Member(200) => gives::<Catalog>();
    /// Lists the catalog's `servers` alone.
    "GET /api/mcp", Member(200) => gives::<Vec<ServerInfo>>();
    /// Takes an `always` back.
    "DELETE /api/tools/{name}/approval", Member(204);
    /// Stores a message, and streams its answer.
    "POST /api/chat/stream", Member(404),
        r#"{"message":"x","conversation_id":"CHAT"}"#,
        r#"{"message":"x","conversation_id":"OWN","parent_id":"ANSWER"}"#,
        r#"{"message":"x","files":["FILE"]}"#
        => takes::<SendRequest>().streams();
    /// Streams an answer from its start, or after `Last-Event-ID`. 204 if that id was the `done`.
    "GET /api/messages/{id}/stream", Member(404) => header("Last-Event-ID").streams().status(204);
    /// Stops an answer. Returns once the provider's connection is closed and the text stored. Harmless to repeat.
    "POST /api/messages/{id}/stop", Member(404) => gives::<Stopped>();
    /// Streams a new sibling of an answer. The old one stays.
    "POST /api/messages/{id}/regenerate", Member(404) => takes::<RegenerateRequest>().streams();
    /// Decides a waiting tool call. Harmless to repeat; 409 if it was decided the other way, or the answer has ended.
    "POST /api/messages/{id}/approval", Member(404), r#"{"call_id":"a","decision":"always"}"#
        => takes::<ApprovalRequest>();
    /// Gives the value of an answer's `structured` event, as a file.
    "GET /api/messages/{id}/structured", Member(404) => gives::<Value>();
    /// Deletes a message and all that follows from it. That can be undone for ten minutes.
    "DELETE /api/messages/{id}", Member(404);
    /// Undoes a deletion. 409 if the message before it is deleted too.
    "POST /api/messages/{id}/restore", Member(404);
    /// Stores the body as an attachment.
    "POST /api/files", Member(200), "text" => query::<UploadQuery>().takes_file().gives::<FileInfo>();
    /// Serves a file.
    "GET /api/files/{id}", Member(404) => serves("*/*");
    /// Discards a file that is in no chat.
    "DELETE /api/files/{id}", Member(204);
    /// Lists chats, newest first, 50 at a time; or searches them.
    "GET /api/conversations", Member(200), "", "?q=canar" => query::<ListQuery>().gives::<ConversationList>();
    /// Gives a chat, with the messages of all branches.
    "GET /api/conversations/{id}", Member(404) => gives::<Whole>();
    /// Changes a chat.
    "PATCH /api/conversations/{id}", Member(404), r#"{"title":"x"}"# => takes::<ChatChange>().gives::<Summary>();
    /// Hides a chat and stops its answers. It is removed, with its files, after ten minutes.
    "DELETE /api/conversations/{id}", Member(404), "?forever=true" => query::<DeleteQuery>();
    /// Undoes a deletion.
    "POST /api/conversations/{id}/restore", Member(404) => gives::<Summary>();
    /// Copies a branch to a new chat. 409 if its last answer is still running.
    "POST /api/conversations/{id}/fork", Member(400) => takes::<ForkRequest>().gives::<Summary>();
    /// Gives the current branch as a file.
    "GET /api/conversations/{id}/markdown", Member(404) => serves("text/markdown");
    /// Takes a snapshot of the current branch, which `/s/{token}` shows.
    "POST /api/conversations/{id}/shares", Member(400) => gives::<Share>();
    /// Gives a chat's cost.
    "GET /api/conversations/{id}/cost", Member(404) => gives::<Cost>();
    "GET /api/conversations/{id}/branch", Member(404);
    "POST /api/conversations/{id}/branch", Member(404), r#"{"message_id":"ANSWER"}"#;
    /// Lists shared links, newest first.
    "GET /api/shares", Member(200) => gives::<Vec<Share>>();
    /// Revokes a shared link.
    "DELETE /api/shares/{token}", Member(204);
    /// Gives the caller's instructions and presets.
    "GET /api/profile", Member(200) => gives::<WithShared>();
    /// Sets their instructions.
    "PATCH /api/profile", Member(204), r#"{"instructions":"x"}"# => takes::<ProfileChange>();
    /// Saves a preset, in place of one with that name.
    "POST /api/presets", Member(204), r#"{"name":"p","setup":{}}"# => takes::<Preset>();
    /// Removes a preset.
    "DELETE /api/presets", Member(204), r#"{"name":"p"}"# => takes::<Named>();
    /// Reports on the latest import, or 404. A report ends with the server that ran it, unless that cut it short.
    "GET /api/import", Member(404) => gives::<ImportReport>();
    /// Begins to import the body, and returns once that has come. 409 while another import is running.
    "POST /api/import", Member(202), "[]" => takes_file().status(202);
    /// Gives everything as an archive, with reasoning only under `BROOKLET_SHOW_REASONING`.
    "GET /api/export", Member(200) => serves("application/zip");
    "GET /api/parts/sidebar", Member(200), "?pages=1";
    "GET /api/parts/hits", Member(200), "?q=canar";
    "GET /api/parts/chats", Member(200);
    "GET /api/parts/chat/{id}", Member(404);
    "GET /api/parts/instructions", Member(200);
    "GET /api/parts/presets", Member(200);
    "GET /api/parts/data", Member(200);
    "POST /api/pages/{page}/send", Member(404), r#"{"message":"x","conversation_id":"CHAT"}"#;
    "POST /api/pages/{page}/regenerate/{id}", Member(404);
    "POST /api/pages/{page}/feed", Member(200),
        r#"{"answers":[{"id":"ANSWER","last_event_id":""}],"follow":false,"version":"0.0"}"#;
    "POST /api/pages/{page}/leave", Member(204);
    /// Gives the metrics. The metrics token opens it too.
    "GET /metrics", Admin => serves("application/openmetrics-text");
    "GET /team", Admin;
    "GET /team/{user}", Admin;
    "GET /doctor", Admin;
    "POST /api/parts/diagnosis", Admin;
    /// Gives all accounts, open invitations, and what holds for everyone.
    "GET /api/team", Admin => gives::<Team>();
    /// Replaces the rules.
    "PUT /api/team/rules", Admin => takes::<Rules>();
    /// Replaces the allowance of new accounts.
    "PUT /api/team/allowance", Admin => takes::<Allowance>();
    /// Shares a preset with everyone.
    "POST /api/team/presets", Admin => takes::<Preset>();
    /// Withdraws a shared preset.
    "DELETE /api/team/presets", Admin => takes::<Named>();
    /// Makes an invitation, whose `secret` is the whole link.
    "POST /api/team/invitations", Admin => takes::<Invitation>().gives::<Issued>();
    /// Revokes an invitation.
    "DELETE /api/team/invitations/{id}", Admin;
    /// Gives the account with that id.
    "GET /api/team/users/{user}", Admin => gives::<Standing>();
    /// Changes an account.
    "PATCH /api/team/users/{user}", Admin => takes::<UserChange>();
    /// Deletes an account, with its chats and files.
    "DELETE /api/team/users/{user}", Admin;
    /// Replaces an account's allowance.
    "PUT /api/team/users/{user}/allowance", Admin => takes::<Allowance>();
    /// Ends all of an account's sign-ins.
    "DELETE /api/team/users/{user}/sign-ins", Admin;
    /// Ends one of an account's sign-ins.
    "DELETE /api/team/users/{user}/sign-ins/{id}", Admin;
    /// Revokes one of an account's tokens.
    "DELETE /api/team/users/{user}/tokens/{id}", Admin;
    "GET /setup", Owner;
    /// Lists connections, presets for new ones, and built-in models. No response holds a key.
    "GET /api/connections", Owner => gives::<Overview>();
    /// Tests a connection, and saves it if it works.
    "POST /api/connections", Owner => takes::<ConnectionRequest>().gives::<Connected>();
    /// Tests a change to a saved connection, and saves it if it works.
    "PUT /api/connections/{id}", Owner => takes::<ConnectionRequest>().gives::<Connected>();
    /// Removes a saved connection.
    "DELETE /api/connections/{id}", Owner;
    /// Tests a connection.
    "POST /api/connections/{id}/test", Owner => gives::<Connected>();
    /// Begins to install a built-in model. `builtin.job` has the progress.
    "POST /api/builtin/installation", Owner => takes::<InstallRequest>().gives::<Overview>();
    /// Cancels the installation.
    "DELETE /api/builtin/installation", Owner;
    /// Removes a built-in model. A GGUF file of your own stays.
    "DELETE /api/builtin/models/{id}", Owner;
}
