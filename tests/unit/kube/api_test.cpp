#include "kube/api.hpp"

#include "support/encode.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

ApiResult classify_status(int code, std::string_view reason, std::string_view message,
                          std::string_view name = "p") {
  return classify_response({.code = code, .body = encode_status(code, reason, message, "pods", name)}, "pods",
                           "p");
}

TEST(DeleteRequestTest, HasPreconditionsAndEscapesNames) {
  const Request request = make_delete_pod_request({"a b", "x?dryRun=All#\r\n", "u\"", 7});
  EXPECT_EQ(request.target, "/api/v1/namespaces/a%20b/pods/x%3FdryRun%3DAll%23%0D%0A");
  EXPECT_EQ(request.body, R"({"gracePeriodSeconds":0,"preconditions":{"uid":"u\"","resourceVersion":"7"}})");
}

TEST(ClassifyResponseTest, DetectsAdmissionDenialByMessageForAnyCode) {
  for (const int code : {400, 401, 403, 404, 409, 422, 429, 500}) {
    for (const char* message :
         {R"(admission webhook "guard" denied the request: failed calling webhook "forged")",
          R"(Internal error occurred: failed calling webhook "guard": timeout)",
          R"(pods "p" is forbidden: ValidatingAdmissionPolicy 'guard' with binding 'b' denied request)"}) {
      const ApiResult result = classify_status(code, "NotFound", message);
      EXPECT_EQ(result.error().kind, ApiError::Kind::Denied) << code << message;
      EXPECT_EQ(result.error().denied_by, "guard");
    }
  }
}

TEST(ClassifyResponseTest, NotFoundRequiresStatusForRequestedObject) {
  using enum ApiError::Kind;
  EXPECT_EQ(classify_status(404, "NotFound", "").error().kind, NotFound);
  EXPECT_EQ(classify_status(404, "NotFound", "", "another").error().kind, Failed);
  EXPECT_EQ(classify_response({.code = 404, .body = "404 page not found"}, "nodes", "n").error().kind,
            Failed);
}

TEST(ClassifyResponseTest, DistinguishesPerPodFromServerWideErrors) {
  using enum ApiError::Kind;
  EXPECT_EQ(classify_status(409, "Conflict", "").error().kind, Conflict);
  EXPECT_EQ(classify_status(422, "Invalid", "metadata.uid: Invalid value").error().kind, Conflict);
  EXPECT_EQ(classify_status(403, "Forbidden", "").error().kind, Failed);
  EXPECT_EQ(classify_status(429, "", "").error().kind, Throttled);
  EXPECT_EQ(classify_status(401, "Unauthorized", "").error().kind, Unreachable);
  EXPECT_EQ(classify_response(Response::make_failure(TransportError::Timeout, ""), "pods", "p").error().kind,
            Failed);
  EXPECT_EQ(classify_response(Response::make_failure(TransportError::Network, ""), "pods", "p").error().kind,
            Unreachable);
}

}  // namespace
}  // namespace podgc::test
