package upstream

import "time"

// SetDiscoverTimeout sets how long server/discover may go unanswered.
func (c *Config) SetDiscoverTimeout(d time.Duration) { c.times.discover = d }

// SetListingTimeout sets how long a listing may take.
func (c *Config) SetListingTimeout(d time.Duration) { c.times.listing = d }

// SetExitGrace sets how long a command gets to exit at each step.
func (c *Config) SetExitGrace(d time.Duration) { c.times.exit = d }

// ListingBurst is how many listings may follow each other without a pause.
const ListingBurst = listingBurst
