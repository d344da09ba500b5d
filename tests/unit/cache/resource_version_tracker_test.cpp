#include "cache/resource_version_tracker.hpp"

#include "cache/page_sizer.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

ResourceVersionTracker make_tracker_at_version_10() {
  ResourceVersionTracker tracker;
  tracker.on_list_end(5);
  tracker.on_event({"ns", "sentinel", 10}, false);
  return tracker;
}

TEST(ResourceVersionTrackerTest, DetectsLowerRevision) {
  EXPECT_THROW(make_tracker_at_version_10().on_probe(9, 10), RevisionRollbackError);
  ResourceVersionTracker tracker = make_tracker_at_version_10();
  tracker.on_probe(50, 10);
  EXPECT_THROW(tracker.on_probe(49, 10), RevisionRollbackError);
}

TEST(ResourceVersionTrackerTest, DetectsRestoreAfterRevisionHasCaughtUp) {
  EXPECT_THROW(make_tracker_at_version_10().on_probe(50, 7), RevisionRollbackError)
      << "an older version is back";

  ResourceVersionTracker tracker = make_tracker_at_version_10();
  tracker.on_probe(50, 0);
  tracker.on_event({"ns", "other", 50}, false);
  EXPECT_FALSE(tracker.has_reached(50));
  EXPECT_THROW(tracker.on_bookmark(50), RevisionRollbackError) << "it vanished, and no event says so";
}

TEST(ResourceVersionTrackerTest, AcceptsSentinelChangedBetweenWatches) {
  ResourceVersionTracker tracker = make_tracker_at_version_10();
  tracker.on_probe(50, 0);
  tracker.on_event({"ns", "sentinel", 20}, true);
  tracker.on_bookmark(50);
  EXPECT_TRUE(tracker.has_reached(50));
}

TEST(PageSizerTest, AdaptsSizeAndCompressionToLinkSpeed) {
  PageSizer fast;
  fast.on_page(250, 650'000, 5ms);
  EXPECT_EQ(std::pair(fast.next().limit, fast.next().compressed), std::pair(5000UL, false));
  PageSizer slow;
  slow.on_page(250, 650'000, 5s);
  EXPECT_EQ(std::pair(slow.next().limit, slow.next().compressed), std::pair(500UL, true));
  fast.on_incomplete_page();
  EXPECT_EQ(std::pair(fast.next().limit, fast.next().compressed), std::pair(1250UL, true));
}

}  // namespace
}  // namespace podgc::test
