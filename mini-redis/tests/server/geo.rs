//! Geo, at the edges of the map, where the differential test does not go.

use crate::support::Server;

#[test]
fn scores_and_distances_are_those_of_redis() {
    Server::start(&[]).client().check(
        r#"GEOADD g 13.361389 38.115556 p 15.087269 37.502669 c => 2
        ZSCORE g p => "3479099956230698"
        GEODIST g p c km => "166.2742"
        GEOPOS g p none => [["13.361389338970184", "38.1155563954963"], nil-array]
        GEOHASH g p => ["sqc8b49rny0"]
        GEOSEARCH g FROMLONLAT 15 37 BYRADIUS 200 km COUNT 1 => ["c"]
        GEOADD g 0 86 x => -ERR invalid longitude,latitude pair 0.000000,86.000000"#,
    );
}

#[test]
fn a_search_crosses_the_180th_meridian_and_the_pole() {
    Server::start(&[]).client().check(
        r#"GEOADD g 179.9 0 east -179.8 0 west 180 0 edge 0 85 near 180 85.05112878 across => 5
        GEOSEARCH g FROMLONLAT 179.99 0 BYRADIUS 50 km ASC => ["edge", "east", "west"]
        GEOSEARCH g FROMLONLAT -179.95 0 BYBOX 100 1 km DESC => ["east", "west", "edge"]
        GEOSEARCH g FROMMEMBER near BYRADIUS 1200 km ASC => ["near", "across"]
        GEOSEARCHSTORE all g FROMLONLAT 0 0 BYRADIUS inf m => 5
        GEOSEARCHSTORE all g FROMLONLAT 0 0 BYBOX inf 1e300 mi => 5"#,
    );
}

#[test]
fn scores_that_are_no_geohashes_do_no_harm() {
    Server::start(&[]).client().check(
        r#"ZADD z -inf a -1 b 1e300 c inf d => 4
        GEOSEARCH z FROMMEMBER d BYRADIUS 40000 km => []
        GEODIST z a b => "0.0000"
        GEOPOS z c => [["180", "85.05112878"]]"#,
    );
}
