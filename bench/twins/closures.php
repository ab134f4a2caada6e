<?php
class Counter {
  const STEP = 3;
  public static $calls = 0;
  public static function check($x) {
    self::$calls++;
    if (!($x % 1000)) throw new Exception();
    return Counter::STEP;
  }
}
function work() {
  $total = 0;
  for ($i = 0; $i < 2500000; $i++) {
    $f = fn($x) => $x + $i;
    $total += $f(1);
    try {
      $total += Counter::check($i);
    } catch (Exception $e) {
    }
  }
  return $total;
}
echo work();
