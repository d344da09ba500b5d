#pragma once

#include <deque>

#include "controller/controller.hpp"
#include "support/logs.hpp"
#include "unit/memory_journal.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {

// A Controller whose lists and probes are answered immediately from `pods` and `namespaces`. Its requests
// about single pods wait in `pod_requests` for the test.
class ControllerFixture : public testing::Test {
 protected:
  void start_controller(std::string_view config) {
    controller.emplace(ControllerOptions{.mode = Mode::Service, .policy = parse_policy(config)}, &journal,
                       log, health, random);
    controller->add_observer(counters.emplace(controller->get_planner().now()));
    controller->get_recorder()->on_recovered({});
    run_for(0s);
  }

  void run_for(Duration duration) {
    for (const Instant end = now + duration;; now += 100ms) {
      for (PollContext context(now); auto action = controller->poll(context);) perform_action(*action);
      controller->audit();
      if (now >= end) return;
    }
  }

  void send_event(std::string_view type, PodSpec& spec) {
    spec.version = ++revision;
    controller->on_body(watches.at("pods"), encode_watch_frame(type, wrap_in_envelope("Pod", encode(spec))),
                        now);
  }

  // Responds to the oldest of `pod_requests`, and returns it as "METHOD NAME".
  std::string respond(const Response& response) {
    if (pod_requests.empty()) return "(no request)";
    const auto [id, request] = pod_requests.front();
    pod_requests.pop_front();
    const bool may_send = controller->may_send(id, now);
    controller->on_response(id, may_send ? response : Response::make_failure(TransportError::Cancelled, ""),
                            now);
    run_for(0s);
    return std::format("{} {}", may_send ? to_string(request.method) : "(cancelled)",
                       split(request.target, '/').back());
  }

  static Response make_pod_response(const PodSpec& spec) {
    return {.code = 200, .body = wrap_in_envelope("Pod", encode(spec))};
  }

  std::vector<PodSpec> pods;
  std::vector<NamespaceSpec> namespaces{{"default"}};
  std::uint64_t revision = 10;
  std::deque<PendingRequest> pod_requests;
  std::map<std::string, RequestId> watches;  // by resource
  std::size_t namespace_check_count = 0;
  Instant now = kStart;
  CapturingLog log;
  Health health{log};
  Random random{1};
  MemoryJournal journal;
  std::optional<Controller> controller;
  std::optional<Counters> counters;

 private:
  void perform_action(const IoAction& action) {
    if (const auto* cancel = std::get_if<CancelRequest>(&action)) {
      return controller->on_response({.component = cancel->component, .is_streamed = true},
                                     Response::make_failure(TransportError::Cancelled, ""), now);
    }
    const auto& [id, request] = std::get<PendingRequest>(action);
    if (id.is_pooled) return pod_requests.push_back({id, request});

    EXPECT_TRUE(controller->may_send(id, now));
    const std::string resource(split(split(request.target, '?').front(), '/').back());
    Response response{.code = 200, .date = get_time_before_noon(kStart - now), .sent_at = now};
    if (id.is_streamed) controller->on_head(id, response, now);
    if (request.verb == Verb::Watch) return void(watches[resource] = id);
    const std::string body = encode_collection(resource, request.target);
    if (id.is_streamed) {
      controller->on_body(id, body, now);
    } else {
      response.body = body;
      ++namespace_check_count;
    }
    controller->on_response(id, response, now);
  }

  // A probe gets only the object that it names.
  [[nodiscard]] std::string encode_collection(std::string_view resource, std::string_view target) const {
    const auto encode_objects = [&](std::string_view kind, const auto& objects) {
      std::vector<std::string> items;
      for (const auto& object : objects) {
        if (!target.contains("metadata.name") || target.ends_with("%3D" + object.name))
          items.push_back(encode(object));
      }
      return encode_list(kind, items, revision);
    };
    return resource == "pods" ? encode_objects("Pod", pods) : encode_objects("Namespace", namespaces);
  }
};

}  // namespace podgc::test
